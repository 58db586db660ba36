"""Starting one of Chatcore's own modules as a child process."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any


def child_command(module: str, *arguments: str | Path) -> list[str]:
    # Without -P, a numpy.py in the user's repo would be imported.
    return [sys.executable, "-P", "-m", module, *map(str, arguments)]


def child_options(**variables: str) -> dict[str, Any]:
    """Keywords for `Popen`. The child gets the parent's import path, and none of its keys."""
    inherited = {name: value for name, value in os.environ.items() if not name.endswith("_API_KEY")}
    path = os.pathsep.join(filter(None, sys.path))
    return {
        "stdin": subprocess.PIPE,
        "stdout": subprocess.PIPE,
        "env": inherited | variables | {"PYTHONPATH": path},
        # Ctrl-C in the terminal stops a reply, and must not reach the child.
        "start_new_session": True,
        "creationflags": getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    }
