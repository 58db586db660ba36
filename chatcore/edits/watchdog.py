"""The child process that settles a write if Chatcore is killed during it.

It waits for its input to close. A parent that survives the write kills it before that.
"""

import sys
from pathlib import Path

from chatcore.edits.journal import Journal
from chatcore.edits.ledger import Ledger
from chatcore.history.database import Database


def main(root: Path, database: Path) -> None:
    sys.stdin.read()
    Journal(root, database, lambda: Ledger(Database(database), str(root)).last_commit()).recover()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
