-- What each context may use, in the order given. The table is optional in every format version.
CREATE TABLE IF NOT EXISTS declarations (
    context TEXT NOT NULL COLLATE NOCASE,
    stamp INTEGER NOT NULL,             -- the same for the rows of one run
    asset TEXT NOT NULL COLLATE NOCASE, -- a name or a glob
    latency INTEGER NOT NULL,           -- a streamd_latency
    latency_ms INTEGER NOT NULL,        -- replaces it, unless zero
    UNIQUE (context, stamp, asset)
);
