CREATE TABLE conversations (
    id TEXT PRIMARY KEY,
    repo TEXT NOT NULL,
    -- Empty for the owner's conversations.
    guest TEXT NOT NULL,
    -- The id that its files carry. One file may be loaded in several repos, or by several guests.
    origin TEXT NOT NULL,
    title TEXT NOT NULL,
    created TEXT NOT NULL,
    updated TEXT NOT NULL,
    leaf TEXT,
    state BLOB NOT NULL,
    -- Rises with every write, so that another process can fetch just what changed.
    revision INTEGER NOT NULL DEFAULT 0,
    -- The process that is answering, and when it last showed life.
    writer INTEGER,
    heartbeat REAL,
    -- Set while a deletion can still be undone.
    deleted REAL,
    UNIQUE (repo, guest, origin)
);
CREATE INDEX conversations_by_time ON conversations (repo, guest, updated);

CREATE TABLE messages (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    id TEXT NOT NULL,
    revision INTEGER NOT NULL,
    role TEXT NOT NULL,
    status TEXT NOT NULL,
    content TEXT NOT NULL,
    -- The other fields of Message, as JSON.
    details BLOB NOT NULL,
    UNIQUE (conversation, id)
);
CREATE INDEX messages_by_revision ON messages (conversation, revision);

-- What the model saw. Most of a prompt repeats the one before, so each part is kept once.
CREATE TABLE prompts (
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    message TEXT NOT NULL,
    -- A JSON list of [role, digest].
    parts BLOB NOT NULL,
    PRIMARY KEY (conversation, message)
);
CREATE TABLE prompt_parts (
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    digest TEXT NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (conversation, digest)
);
