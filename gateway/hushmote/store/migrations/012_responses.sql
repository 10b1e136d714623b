ALTER TABLE alerts ADD COLUMN severity TEXT NOT NULL DEFAULT 'warning';
ALTER TABLE alerts ADD COLUMN reading TEXT NOT NULL DEFAULT '';  -- with its unit, when it was last raised
UPDATE alerts SET checksum = NULL;

-- What was done about each alert, and by whom. Rows are only added.
CREATE TABLE responses (
    id       INTEGER PRIMARY KEY,
    alert    INTEGER NOT NULL REFERENCES alerts,
    time_ms  INTEGER NOT NULL,
    kind     TEXT NOT NULL,
    person   TEXT NOT NULL,
    note     TEXT NOT NULL,
    checksum INTEGER
);
CREATE INDEX responses_by_alert ON responses (alert);

-- Periods in which nobody is told of a node's alerts.
CREATE TABLE snoozes (
    id          INTEGER PRIMARY KEY,
    node        TEXT NOT NULL,
    start_ms    INTEGER NOT NULL,
    end_ms      INTEGER NOT NULL,
    person      TEXT NOT NULL,
    note        TEXT NOT NULL,
    is_finished INTEGER NOT NULL,  -- a gateway has seen its end, and has released the alerts that it held back
    checksum    INTEGER
);

-- Several thresholds may watch a channel in one direction, and the loss of any one must be noticed.
CREATE TABLE watched_by_each (
    node      TEXT NOT NULL,
    channel   TEXT NOT NULL,
    above     INTEGER NOT NULL,
    threshold TEXT NOT NULL,
    checksum  INTEGER,
    PRIMARY KEY (node, channel, above, threshold)
) WITHOUT ROWID;
INSERT INTO watched_by_each SELECT * FROM watched;
DROP TABLE watched;
ALTER TABLE watched_by_each RENAME TO watched;
