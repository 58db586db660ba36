"""Writing a file so that a crash leaves the old bytes or the new, never a mix."""

import os
import shutil
from pathlib import Path


def write_atomically(path: Path, data: bytes, *, mode: int = 0o600) -> None:
    """Replace `path`, or the file that it links to. `mode` applies only to a new file."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".chatcore-{os.urandom(6).hex()}.tmp")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)
