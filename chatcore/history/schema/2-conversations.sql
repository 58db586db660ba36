-- Where each repo is now. The `repo` of other tables is this key, which a move does not change.
CREATE TABLE folders (
    key TEXT PRIMARY KEY,
    path TEXT NOT NULL,
    -- A JSON list, by which the folder is known again under another path.
    marks BLOB NOT NULL,
    -- When it came to this path. Of several that had one path, the latest has it now.
    arrived REAL NOT NULL
);
INSERT INTO folders SELECT DISTINCT repo, repo, CAST('[]' AS BLOB), 0 FROM conversations;

CREATE INDEX conversations_in_trash ON conversations (deleted) WHERE deleted IS NOT NULL;

-- When each message last ended the current branch, so that a branch reopens where it was left.
CREATE TABLE visits (
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    leaf TEXT NOT NULL,
    revision INTEGER NOT NULL,
    PRIMARY KEY (conversation, leaf)
) WITHOUT ROWID;
INSERT INTO visits SELECT id, leaf, revision FROM conversations WHERE leaf IS NOT NULL;

CREATE TRIGGER leaf_moved AFTER UPDATE OF leaf ON conversations
WHEN new.leaf IS NOT old.leaf AND new.leaf IS NOT NULL BEGIN
    INSERT OR REPLACE INTO visits VALUES (new.id, new.leaf, new.revision);
END;
