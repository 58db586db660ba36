-- Words are split in Python, so a write only queues its message. A search reads the queue too.
CREATE TABLE unindexed (message INTEGER PRIMARY KEY);
CREATE TABLE unembedded (message INTEGER PRIMARY KEY);

-- The rowid is the message's key. `forms` holds stems and whole identifiers, and `scope` one token
-- for the repo and guest.
CREATE VIRTUAL TABLE message_words USING fts5(
    words, forms, scope, tokenize = 'ascii', prefix = '1 2'
);

CREATE TABLE vectors (
    key INTEGER PRIMARY KEY,
    message INTEGER NOT NULL,
    -- Where the passage starts in the message.
    start INTEGER NOT NULL,
    scope TEXT NOT NULL,
    vector BLOB NOT NULL
);
CREATE INDEX vectors_by_message ON vectors (message);

CREATE TRIGGER message_added AFTER INSERT ON messages BEGIN
    INSERT INTO unindexed VALUES (new.key);
    INSERT INTO unembedded VALUES (new.key);
END;

CREATE TRIGGER message_changed AFTER UPDATE OF content ON messages
WHEN new.content != old.content BEGIN
    DELETE FROM vectors WHERE message = new.key;
    INSERT INTO unindexed SELECT new.key
        WHERE NOT EXISTS (SELECT 1 FROM unindexed WHERE message = new.key);
    INSERT INTO unembedded SELECT new.key
        WHERE NOT EXISTS (SELECT 1 FROM unembedded WHERE message = new.key);
END;

CREATE TRIGGER message_erased AFTER DELETE ON messages BEGIN
    DELETE FROM message_words WHERE rowid = old.key;
    DELETE FROM vectors WHERE message = old.key;
    DELETE FROM unindexed WHERE message = old.key;
    DELETE FROM unembedded WHERE message = old.key;
END;

-- FTS5 only marks a row as deleted: its words stay in the file until the index is rewritten.
-- Of several conversations purged together, the last one does that for all.
CREATE TRIGGER conversation_erased AFTER DELETE ON conversations
WHEN NOT EXISTS (SELECT 1 FROM conversations WHERE repo = old.repo AND deleted <= old.deleted) BEGIN
    INSERT INTO message_words (message_words) VALUES ('optimize');
END;
