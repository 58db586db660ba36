CREATE TABLE links (
    id TEXT PRIMARY KEY,
    repo TEXT NOT NULL,
    -- A LinkRecord, as JSON. Only the process that serves the link rewrites it.
    details BLOB NOT NULL,
    -- When and why it ended. Any process may set these, once.
    ended REAL,
    ending TEXT
);

CREATE TABLE guests (
    -- The `guest` of their own conversations.
    id TEXT PRIMARY KEY,
    link TEXT NOT NULL REFERENCES links ON DELETE CASCADE,
    number INTEGER NOT NULL,
    name TEXT NOT NULL DEFAULT '',
    questions INTEGER NOT NULL DEFAULT 0,
    tokens INTEGER NOT NULL DEFAULT 0,
    cost REAL NOT NULL DEFAULT 0
);
CREATE INDEX guests_by_link ON guests (link);
