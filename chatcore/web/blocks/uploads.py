"""Where Gradio keeps uploads and the files that handlers return."""

import atexit
import os
import shutil
from functools import cache
from tempfile import mkdtemp

from chatcore.children import set_variable


@cache
def private_folder() -> str:
    """Gradio's default is shared by a machine's users. Call this before making any component."""
    folder = os.path.realpath(mkdtemp(prefix="chatcore-"))
    set_variable("GRADIO_TEMP_DIR", folder)
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
