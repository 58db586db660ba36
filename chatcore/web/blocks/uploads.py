"""Where Gradio keeps uploads and the files that handlers return."""

import atexit
import os
import shutil
from functools import cache
from tempfile import mkdtemp


@cache
def private_folder() -> str:
    """Gradio's default is shared by a machine's users. Call this before making any component."""
    folder = os.environ["GRADIO_TEMP_DIR"] = os.path.realpath(mkdtemp(prefix="chatcore-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
