-- A reply's look-ups become its parts.
UPDATE messages SET details = CAST(json_set(
    json_remove(CAST(details AS TEXT), '$.lookups'),
    '$.parts',
    json((
        SELECT json_group_array(json_object('type', 'result', 'title', value))
        FROM json_each(CAST(details AS TEXT), '$.lookups')
    ))
) AS BLOB)
WHERE CASE WHEN json_valid(CAST(details AS TEXT))
    THEN json_type(CAST(details AS TEXT), '$.lookups') = 'array' END;

-- What the model saw for a reply. Most blocks repeat from one reply to the next, so each is kept
-- once, and a prompt lists their digests.
CREATE TABLE sent_prompts (
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    message TEXT NOT NULL,
    -- A Ledger without its blocks, as JSON.
    details TEXT NOT NULL,
    digests TEXT NOT NULL,
    PRIMARY KEY (conversation, message)
);
CREATE TABLE sent_blocks (
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    digest TEXT NOT NULL,
    -- A Block, as JSON: compressed by zlib or, if it came from format 1, as text.
    block BLOB NOT NULL,
    PRIMARY KEY (conversation, digest)
);

INSERT OR IGNORE INTO sent_blocks
SELECT used.conversation, role || used.digest, json_object('role', role, 'text', text)
FROM (
    SELECT DISTINCT conversation,
        json_extract(value, '$[0]') AS role, json_extract(value, '$[1]') AS digest
    FROM prompts, json_each(CAST(parts AS TEXT))
) AS used JOIN prompt_parts USING (conversation, digest);

INSERT INTO sent_prompts
SELECT conversation, message, '{}', (
    SELECT json_group_array(json_extract(value, '$[0]') || json_extract(value, '$[1]'))
    FROM json_each(CAST(parts AS TEXT))
) FROM prompts;

DROP TABLE prompts;
DROP TABLE prompt_parts;
