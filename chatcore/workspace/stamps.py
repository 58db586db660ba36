"""Telling that a file or folder changed without reading it."""

import os
import time
from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar

Stamp = tuple[int, int, int, int]
"""Size, time of modification, time of change and inode: any write moves one of them."""

_CACHED_PATHS = 50_000
_T = TypeVar("_T")


def stamp_of(status: os.stat_result) -> Stamp:
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def is_settled(stamp: Stamp) -> bool:
    """Whether the clock has ticked since the last write, so that another would move the stamp."""
    changed = max(stamp[1], stamp[2])
    # Whole seconds betray a file system with a coarse clock; FAT's ticks every two.
    tick = 2_000_000_000 if stamp[1] % 1_000_000_000 == 0 else 50_000_000
    return time.time_ns() - changed > tick


def cached_by_stamp(read: Callable[[str], _T]) -> Callable[[str], _T | None]:
    """`read`, run again only when its file or folder changes. It gives None for an OSError."""

    @lru_cache(_CACHED_PATHS)
    def read_at(location: str, _: Stamp) -> _T:
        return read(location)

    def cached(location: str) -> _T | None:
        try:
            stamp = stamp_of(os.stat(location))
            return read_at(location, stamp) if is_settled(stamp) else read(location)
        except OSError:
            return None

    return cached
