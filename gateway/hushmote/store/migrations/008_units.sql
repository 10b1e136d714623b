-- The unit of the node's records in this series, if they are converted as they are read. Otherwise empty.
ALTER TABLE series ADD COLUMN board_unit TEXT NOT NULL DEFAULT '';

-- For a revision of a board's settings, a JSON list with a pair for each channel: the unit that the board
-- reads in, and the unit of the series that its samples go to.
CREATE TABLE revision_units (
    board  INTEGER NOT NULL REFERENCES boards,
    number INTEGER NOT NULL,
    units  TEXT NOT NULL,
    PRIMARY KEY (board, number)
) WITHOUT ROWID;
