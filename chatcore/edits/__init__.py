"""Edits that a model proposes: read from its reply, shown as diffs, applied and undone."""

from chatcore.edits.editor import Editor
from chatcore.edits.proposal import EditError, FileChange, Proposal

INSTRUCTIONS = """\
To change a file, write its path, then a block:

path/to/file.py
```
<<<<<<< SEARCH
lines copied exactly from the file
=======
the lines that replace them
>>>>>>> REPLACE
```

SEARCH must match one place only: add neighbouring lines until it does. Use a small block for \
each change. Never abbreviate with "...". Copy lines that hold a masked secret unchanged.
To create a file, leave SEARCH empty. To delete or rename one, write a line:
*** Delete File: path
*** Rename File: old/path -> new/path
Nothing changes until the user accepts."""

__all__ = ["INSTRUCTIONS", "EditError", "Editor", "FileChange", "Proposal"]
