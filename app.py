"""Start the page from a checkout, with its sessions/ as the sessions folder."""

from pathlib import Path

from chatcore.cli import main

if __name__ == "__main__":
    raise SystemExit(main(sessions=Path(__file__).parent / "sessions"))
