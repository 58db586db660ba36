"""Ends the process whose id it is given once its own input closes, as when Chatcore dies."""

import sys
from contextlib import suppress

import psutil

if __name__ == "__main__":
    with suppress(psutil.NoSuchProcess):
        # Made at the start, this notices if the id has since gone to another process.
        watched = psutil.Process(int(sys.argv[1]))
        sys.stdin.read()
        watched.kill()
