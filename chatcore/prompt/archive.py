"""The prompts of one conversation in the database, each block once and compressed."""

import zlib
from hashlib import sha256

import msgspec
from msgspec.structs import replace

from chatcore.history.database import Database
from chatcore.prompt.blocks import Block, Ledger

_DIGEST_LENGTH = 20
_QUICK_LEVEL = 3
_decode_block = msgspec.json.Decoder(Block).decode
_decode_ledger = msgspec.json.Decoder(Ledger).decode


class Archive:
    def __init__(self, database: Database, conversation: str) -> None:
        self._database = database
        self._conversation = conversation

    def keep(self, reply: str, ledger: Ledger) -> None:
        encoded = [msgspec.json.encode(block) for block in ledger.blocks]
        digests = [sha256(block).hexdigest()[:_DIGEST_LENGTH] for block in encoded]
        with self._database.transaction(durable=False) as db:
            query = (
                "SELECT digest FROM sent_blocks"
                " WHERE conversation = ? AND digest IN (SELECT value FROM json_each(?))"
            )
            known = {
                digest for (digest,) in db.execute(query, (self._conversation, _json(digests)))
            }
            db.executemany(
                "INSERT OR IGNORE INTO sent_blocks VALUES (?, ?, ?)",
                (
                    (self._conversation, digest, zlib.compress(block, _QUICK_LEVEL))
                    for digest, block in zip(digests, encoded, strict=True)
                    if digest not in known
                ),
            )
            db.execute(
                "INSERT OR REPLACE INTO sent_prompts VALUES (?, ?, ?, ?)",
                (self._conversation, reply, _json(replace(ledger, blocks=())), _json(digests)),
            )

    def audience(self, reply: str) -> str:
        """Whose rights that reply's prompt was filled under; empty if none can go on from it."""
        return self._without_blocks(reply).audience

    def destination(self, reply: str) -> str:
        return self._without_blocks(reply).destination

    def read(self, reply: str) -> Ledger:
        """It has no blocks if the reply came from a file."""
        rows = self._database.query(
            "SELECT block FROM sent_prompts AS prompt CROSS JOIN json_each(digests) AS listed"
            " CROSS JOIN sent_blocks AS kept"
            " ON kept.conversation = prompt.conversation AND digest = listed.value"
            " WHERE prompt.conversation = ? AND message = ? ORDER BY listed.key",
            *(self._conversation, reply),
        )
        with self._database.explained():
            blocks = tuple(_decode_block(_unpacked(block)) for (block,) in rows)
        return replace(self._without_blocks(reply), blocks=blocks)

    def _without_blocks(self, reply: str) -> Ledger:
        rows = self._database.query(
            "SELECT details FROM sent_prompts WHERE conversation = ? AND message = ?",
            *(self._conversation, reply),
        )
        with self._database.explained():
            return _decode_ledger(rows[0][0]) if rows else Ledger()


def _unpacked(block: bytes | str) -> bytes | str:
    """The blocks that came from format 1 are plain text."""
    return zlib.decompress(block) if isinstance(block, bytes) else block


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
