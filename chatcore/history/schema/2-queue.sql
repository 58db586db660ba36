-- Questions that were sent while a reply was being written, and have not had their turn yet.
CREATE TABLE queued_questions (
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    id TEXT NOT NULL,
    -- A QueuedQuestion, as JSON.
    details BLOB NOT NULL,
    PRIMARY KEY (conversation, id)
);
