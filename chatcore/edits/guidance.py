"""How a model is asked to write its edits."""

_FILE_COMMANDS = """\
To delete or rename a file, write a line in your reply:
*** Delete File: path
*** Rename File: old/path -> new/path"""

_WITH_TOOLS = f"""\
When asked for a change, make it with edit_file and write_file; do not just show the code. Your \
reads see your edits at once, and they reach the disk when the user accepts. Keep a masked secret \
as it is shown. {_FILE_COMMANDS}"""

_WITH_BLOCKS = f"""\
When asked to change a file, write its path, then a block:

path/to/file.py
```
<<<<<<< SEARCH
lines copied exactly from the file, without line numbers
=======
the lines that replace them
>>>>>>> REPLACE
```

SEARCH must match one place only: add neighbouring lines until it does. Use a small block for \
each change. Never abbreviate with "...". Keep a masked secret as it is shown. To create a file, \
leave SEARCH empty. {_FILE_COMMANDS}
Nothing changes until the user accepts."""

# Models of a few billion parameters ignore the markers, and copy any example that they are given.
_BY_DEFINITION = """\
Say in one sentence what the code does now and what it must do instead. Then write only the new \
or changed function, method or constant, in one code block. Keep all that it does otherwise, but \
leave out its docstring."""


def instructions(*, tools: bool = False, small: bool = False) -> str:
    """For the system prompt; but a `small` model's goes after the request for a change."""
    if small:
        return _BY_DEFINITION
    return _WITH_TOOLS if tools else _WITH_BLOCKS
