-- The thresholds and the calibration that each channel has had, from when. Rows are only added.
CREATE TABLE terms (
    id          INTEGER PRIMARY KEY,
    node        TEXT NOT NULL,
    channel     TEXT NOT NULL,
    unit        TEXT NOT NULL,
    from_ms     INTEGER NOT NULL,
    thresholds  TEXT NOT NULL,  -- JSON, in the channel's unit
    calibration TEXT NOT NULL,  -- JSON
    checksum    INTEGER
);
CREATE INDEX terms_by_channel ON terms (node, channel, unit);
