-- One accept that can still be undone.
CREATE TABLE accepts (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    -- A Step, as JSON.
    details BLOB NOT NULL
);
CREATE INDEX accepts_by_conversation ON accepts (conversation);

-- One version of the change to one file. A key is never used again, so it names exact bytes.
CREATE TABLE file_changes (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    -- The reply that made it, and the one on whose card it was decided.
    message TEXT NOT NULL,
    card TEXT NOT NULL,
    path TEXT NOT NULL,
    new_path TEXT,
    state TEXT NOT NULL,
    -- The key in `accepts`, while it is accepted.
    step INTEGER,
    -- The state that the model last heard of, and the reply for which it was told.
    told TEXT NOT NULL DEFAULT '',
    told_in TEXT NOT NULL DEFAULT '',
    -- A FileChange, as JSON. The columns above overrule it.
    details BLOB NOT NULL,
    -- For the file at which a reply was cut off, its edits so far: a JSON list of Edit.
    unfinished BLOB,
    -- The bytes before and after. NULL stands for no file; both are NULL if the edit failed.
    old BLOB,
    new BLOB
);
CREATE INDEX file_changes_by_conversation ON file_changes (conversation);

INSERT INTO accepts
SELECT edit_steps.key, conversation, details
FROM edit_steps JOIN proposals ON proposals.key = proposal;

INSERT INTO file_changes (conversation, message, card, path, new_path, state, step, details, old, new)
SELECT conversation, message, message, path, new_path, state,
    (
        SELECT max(edit_steps.key)
        FROM edit_steps, json_each(CAST(edit_steps.details AS TEXT), '$.paths') AS written
        WHERE edit_steps.proposal = f.proposal AND written.value = f.path AND f.state = 'accepted'
    ),
    CAST(details AS BLOB),
    (SELECT old FROM edit_contents c WHERE c.proposal = f.proposal AND c.path = f.path),
    (
        SELECT new FROM edit_contents c
        WHERE c.proposal = f.proposal AND c.path = coalesce(f.new_path, f.path)
    )
FROM (
    SELECT proposals.key AS proposal, file.key AS position, conversation, message,
        file.value AS details,
        json_extract(file.value, '$.path') AS path,
        json_extract(file.value, '$.new_path') AS new_path,
        coalesce(json_extract(file.value, '$.state'), 'pending') AS state
    FROM proposals, json_each(CAST(files AS TEXT)) AS file
) AS f
ORDER BY proposal, position;

-- In format 1 a later proposal passed over the earlier ones. They can be brought back, but must
-- not join the change set by themselves.
UPDATE file_changes SET state = 'rejected'
WHERE state IN ('pending', 'failed') AND message != (
    SELECT message FROM proposals
    WHERE proposals.conversation = file_changes.conversation ORDER BY key DESC LIMIT 1
);

DROP TABLE edit_steps;
DROP TABLE edit_contents;
DROP TABLE proposals;
