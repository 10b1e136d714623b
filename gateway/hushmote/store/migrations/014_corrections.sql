-- Each run of `hushmote import`, so that it can be undone.
CREATE TABLE imports (
    id       INTEGER PRIMARY KEY,
    time_ms  INTEGER NOT NULL,
    files    TEXT NOT NULL,  -- JSON: the paths that were given
    building TEXT NOT NULL,  -- JSON: the names under which it kept files of the building
    state    TEXT NOT NULL,  -- unfinished, stored or undone
    checksum INTEGER
);

-- What an import added to a series, a piece at a time. A piece's chunks have consecutive ids.
CREATE TABLE import_pieces (
    id          INTEGER PRIMARY KEY,
    import      INTEGER NOT NULL REFERENCES imports,
    series      INTEGER NOT NULL REFERENCES series,
    first_chunk INTEGER NOT NULL,
    last_chunk  INTEGER NOT NULL,
    first_ms    INTEGER NOT NULL,
    last_ms     INTEGER NOT NULL,
    stored      INTEGER NOT NULL,
    known       INTEGER NOT NULL,  -- samples that were there already
    checksum    INTEGER
);
CREATE INDEX import_pieces_by_import ON import_pieces (import);

-- Ranges of UTC from which history was taken out. Each takes an id among those of `chunks`, so that an
-- analysis's cursor meets it as it meets new history.
CREATE TABLE removals (
    id       INTEGER PRIMARY KEY,
    series   INTEGER NOT NULL REFERENCES series,
    first_ms INTEGER NOT NULL,
    last_ms  INTEGER NOT NULL,
    checksum INTEGER
);
