-- When it last began, which for an excursion that was learnt of late is before it was raised.
ALTER TABLE alerts ADD COLUMN began_ms INTEGER NOT NULL DEFAULT 0;
UPDATE alerts SET began_ms = raised_ms;

-- What is being counted towards an alert, as JSON.
CREATE TABLE timers (
    kind    TEXT NOT NULL,
    node    TEXT NOT NULL,
    channel TEXT NOT NULL,
    name    TEXT NOT NULL,
    state   TEXT NOT NULL,
    PRIMARY KEY (kind, node, channel, name) ON CONFLICT REPLACE
) WITHOUT ROWID;
INSERT INTO timers SELECT 'threshold', node, channel, name,
    json_object('live', json_object('past_ms', since_ms, 'began_ms', since_ms)) FROM crossings;
DROP TABLE crossings;

-- What was watched when a gateway last ran: each channel with a threshold, and each adopted device.
CREATE TABLE watched (
    node      TEXT NOT NULL,
    channel   TEXT NOT NULL,
    above     INTEGER NOT NULL,
    threshold TEXT NOT NULL,
    PRIMARY KEY (node, channel, above)
) WITHOUT ROWID;

-- For each threshold that states no unit, the unit of the channels that it first watched.
CREATE TABLE threshold_units (
    threshold TEXT PRIMARY KEY,
    unit      TEXT NOT NULL
) WITHOUT ROWID;

-- Each of a device's channels gains the time since which it has been quiet. What is known of its rhythm follows that.
UPDATE devices SET channels = (
    SELECT json_group_object(key, json(substr(value, 1, length(value) - 1) || ',' || coalesce(heard_ms, 'null') || ']'))
    FROM json_each(channels)
);
