CREATE TABLE proposals (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    message TEXT NOT NULL,
    undecided INTEGER NOT NULL,
    -- A JSON list of FileChange.
    files BLOB NOT NULL,
    UNIQUE (conversation, message)
);

-- The bytes of each file that can be applied. NULL stands for no file.
CREATE TABLE edit_contents (
    proposal INTEGER NOT NULL REFERENCES proposals ON DELETE CASCADE,
    path TEXT NOT NULL,
    old BLOB,
    new BLOB,
    PRIMARY KEY (proposal, path)
);

-- One row for each accept that can still be undone.
CREATE TABLE edit_steps (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    proposal INTEGER NOT NULL REFERENCES proposals ON DELETE CASCADE,
    -- A Step, as JSON.
    details BLOB NOT NULL
);
CREATE INDEX edit_steps_by_proposal ON edit_steps (proposal);

-- The last write to each repo that the tables above reflect. Any other is rolled back.
CREATE TABLE edit_commits (
    repo TEXT PRIMARY KEY,
    id TEXT NOT NULL
);
