-- Version 1 of the statistics database. A released migration never changes: add the next one.
--
-- Assets and contexts go by the IDs of schema/names.h, stored as signed integers. Times in _ms are
-- since 1970, and times in _s are seconds of play.
--
-- Rows belong to a part: one run, or a roll-up of several. A column named aged_ holds its plain
-- twin's sum, with each run's share halved for every four hours of later play in that context
-- within the part. So the two are equal in a single run. A column named own_ is aged too, and
-- splits what happened under several active contexts evenly, so that it adds up over contexts.

CREATE TABLE parts (
    key        INTEGER PRIMARY KEY,        -- means nothing outside this file
    id         INTEGER NOT NULL DEFAULT 0, -- the least ID of its runs
    runs       INTEGER NOT NULL DEFAULT 0,
    started_ms INTEGER NOT NULL DEFAULT 0, -- of its newest run; with id, the order of ageing
    revision   INTEGER NOT NULL,           -- grows as it is recorded; the higher wins a merge
    edited_ms  INTEGER NOT NULL,           -- last forgetting or roll-up; settles equal revisions
    local      INTEGER NOT NULL            -- 1 unless it was merged in; only these are rolled up
);

-- Every run ever seen. A run stays here for good, so that it is never counted twice.
CREATE TABLE runs (
    id         INTEGER PRIMARY KEY,
    part       INTEGER REFERENCES parts,   -- NULL once forgotten
    started_ms INTEGER NOT NULL,
    source     TEXT NOT NULL               -- the imported file; empty if a daemon recorded it
);
CREATE INDEX runs_by_part ON runs (part);

CREATE TABLE assets (
    id        INTEGER PRIMARY KEY,
    name      TEXT NOT NULL,
    kind      INTEGER NOT NULL,            -- streamd_kind
    bytes     INTEGER NOT NULL,            -- as last loaded; this and the rest are 0 if never
    byte_rate INTEGER NOT NULL,            -- of a sound, each second
    loaded_ms INTEGER NOT NULL
);

CREATE TABLE contexts (
    id   INTEGER PRIMARY KEY,
    name TEXT NOT NULL
);

-- The time spent in a context. Every row of usages and links has its stay.
CREATE TABLE stays (
    context     INTEGER NOT NULL REFERENCES contexts,
    part        INTEGER NOT NULL REFERENCES parts,
    runs        INTEGER NOT NULL,
    visits      INTEGER NOT NULL,
    played_s    REAL NOT NULL,
    aged_visits REAL NOT NULL,
    aged_s      REAL NOT NULL,
    own_s       REAL NOT NULL,
    PRIMARY KEY (context, part)
) WITHOUT ROWID;
CREATE INDEX stays_by_part ON stays (part);

CREATE TABLE usages (
    context           INTEGER NOT NULL,
    part              INTEGER NOT NULL,
    asset             INTEGER NOT NULL REFERENCES assets,
    uses              INTEGER NOT NULL,
    visits            INTEGER NOT NULL,    -- those that used it at all
    aged_uses         REAL NOT NULL,
    aged_visits       REAL NOT NULL,
    own_uses          REAL NOT NULL,
    first_use_s       REAL NOT NULL,       -- from entry to first use, an aged sum over visits
    last_use_s        REAL NOT NULL,       -- how far into the stay's played_s the last use came
    last_visit        INTEGER NOT NULL,    -- and in which of its visits, from 1
    latency           INTEGER NOT NULL,    -- the strictest: streamd_latency, and milliseconds
    latency_ms        INTEGER NOT NULL,
    late_never_seen   INTEGER NOT NULL,    -- in the order of late_cause_t; a late use counts
    late_evicted      INTEGER NOT NULL,    -- under one context only
    late_no_room      INTEGER NOT NULL,
    late_device_busy  INTEGER NOT NULL,
    late_missing_file INTEGER NOT NULL,
    min_x REAL, min_y REAL, min_z REAL,    -- the box around all uses; NULL if none had one
    max_x REAL, max_y REAL, max_z REAL,
    PRIMARY KEY (context, part, asset),
    FOREIGN KEY (context, part) REFERENCES stays
) WITHOUT ROWID;

-- How many visits to `context` were followed by `next`.
CREATE TABLE links (
    context     INTEGER NOT NULL,
    part        INTEGER NOT NULL,
    next        INTEGER NOT NULL REFERENCES contexts,
    visits      INTEGER NOT NULL,
    aged_visits REAL NOT NULL,
    PRIMARY KEY (context, part, next),
    FOREIGN KEY (context, part) REFERENCES stays
) WITHOUT ROWID;

-- Designers' rules, which apply in order of set_ms.
CREATE TABLE overrides (
    glob   TEXT NOT NULL,                  -- folded, as names are for their IDs
    field  TEXT NOT NULL,                  -- 'latency' or 'residency'
    value  INTEGER NOT NULL,               -- streamd_latency or residency_t; 0 once cleared
    set_ms INTEGER NOT NULL,
    PRIMARY KEY (glob, field)
) WITHOUT ROWID;
