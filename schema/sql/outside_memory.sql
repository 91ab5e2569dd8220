-- What the games of a run kept outside the heap, when the total was highest. The table is optional
-- in every format version.
CREATE TABLE IF NOT EXISTS outside_memory (
    run INTEGER NOT NULL,
    kind INTEGER NOT NULL, -- a streamd_kind, from SOUND to BLOB
    game_bytes INTEGER NOT NULL,
    gpu_bytes INTEGER NOT NULL,
    PRIMARY KEY (run, kind)
);
