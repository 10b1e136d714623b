-- Each row gets a CRC-32 of its other columns (checksums.py). After the last script, every NULL there is
-- filled in. So a later script that changes rows, or adds a column, must set their checksums to NULL.
ALTER TABLE boards ADD COLUMN checksum INTEGER;
ALTER TABLE revisions ADD COLUMN checksum INTEGER;
ALTER TABLE revision_units ADD COLUMN checksum INTEGER;
ALTER TABLE updates ADD COLUMN checksum INTEGER;
ALTER TABLE logs ADD COLUMN checksum INTEGER;
ALTER TABLE boots ADD COLUMN checksum INTEGER;
ALTER TABLE contacts ADD COLUMN checksum INTEGER;
ALTER TABLE series ADD COLUMN checksum INTEGER;
ALTER TABLE calibrations ADD COLUMN checksum INTEGER;
ALTER TABLE codings ADD COLUMN checksum INTEGER;
ALTER TABLE chunks ADD COLUMN checksum INTEGER;
ALTER TABLE marks ADD COLUMN checksum INTEGER;
ALTER TABLE events ADD COLUMN checksum INTEGER;
ALTER TABLE bookmarks ADD COLUMN checksum INTEGER;
ALTER TABLE devices ADD COLUMN checksum INTEGER;
ALTER TABLE recent ADD COLUMN checksum INTEGER;
ALTER TABLE stays ADD COLUMN checksum INTEGER;
ALTER TABLE zones ADD COLUMN checksum INTEGER;
ALTER TABLE happenings ADD COLUMN checksum INTEGER;
ALTER TABLE decisions ADD COLUMN checksum INTEGER;
ALTER TABLE descriptions ADD COLUMN checksum INTEGER;
ALTER TABLE lessons ADD COLUMN checksum INTEGER;
ALTER TABLE datasheet_corrections ADD COLUMN checksum INTEGER;
ALTER TABLE rollups ADD COLUMN checksum INTEGER;
ALTER TABLE rolled ADD COLUMN checksum INTEGER;
ALTER TABLE alerts ADD COLUMN checksum INTEGER;
ALTER TABLE tellings ADD COLUMN checksum INTEGER;
ALTER TABLE timers ADD COLUMN checksum INTEGER;
ALTER TABLE watched ADD COLUMN checksum INTEGER;
ALTER TABLE threshold_units ADD COLUMN checksum INTEGER;
ALTER TABLE deeds ADD COLUMN checksum INTEGER;

-- A second copy of the few rows that a whole history depends on. Only a repair reads it.
CREATE TABLE spares (
    source   TEXT NOT NULL,  -- the row's table
    name     TEXT NOT NULL,  -- its key, as a JSON list
    cells    TEXT NOT NULL,  -- all of it, likewise
    checksum INTEGER,
    PRIMARY KEY (source, name)
) WITHOUT ROWID;
