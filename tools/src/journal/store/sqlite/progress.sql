
-- One row, which is held against the mark beside the file.
CREATE TABLE journal (
    id        INTEGER NOT NULL,
    -- Counts the commits that added no entry.
    revision  INTEGER NOT NULL,
    -- Nothing was written since a writer closed it, so the file may be moved without its mark.
    is_closed INTEGER NOT NULL
) STRICT;
INSERT INTO journal VALUES (random(), 0, 1);
