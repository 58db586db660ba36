"""Process-wide settings that shorten a command's start and exit. The library makes none."""

import atexit
import gc

_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def hasten() -> None:
    # Starting makes many objects and no garbage, and at exit nothing is worth collecting.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
