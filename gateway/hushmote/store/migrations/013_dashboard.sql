-- The latest events of a kind, however many others have come since.
CREATE INDEX events_by_kind ON events (kind, time_ms);

-- Roll-ups now hold the gaps that a file shows by leaving rows out, so those of imported series are made again.
UPDATE rolled SET stamp = -1, checksum = NULL
WHERE EXISTS (SELECT 1 FROM chunks WHERE chunks.series = rolled.series AND boot = 0);
