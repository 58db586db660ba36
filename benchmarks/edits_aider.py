"""Applies replies with aider's own parsers and appliers. Run by aider's Python, not ours.

Reads one JSON case a line, and answers each with whether aider reported a failure and the
seconds that it took.
"""

import json
import sys
import time
from pathlib import Path

from aider.coders.editblock_coder import EditBlockCoder
from aider.coders.udiff_coder import UnifiedDiffCoder
from aider.io import InputOutput


def coder_for(root: str, path: str, reply: str, io: InputOutput):
    # The constructor would look a model up online; applying edits needs only these fields.
    coder = object.__new__(UnifiedDiffCoder if "\n```diff\n--- a/" in reply else EditBlockCoder)
    coder.root, coder.io, coder.repo = root, io, None
    coder.abs_fnames = {str(Path(root, path))}
    coder.abs_root_path_cache, coder.shell_commands = {}, []
    coder.fence = ("```", "```")
    coder.partial_response_content = reply
    return coder


def main() -> None:
    answers, sys.stdout = sys.stdout, sys.stderr
    io = InputOutput(pretty=False, fancy_input=False, yes=True)
    for line in sys.stdin:
        root, path, reply = json.loads(line)
        coder = coder_for(root, path, reply, io)
        failed = False
        started = time.perf_counter()
        try:
            coder.apply_edits(coder.apply_edits_dry_run(coder.get_edits()))
        except Exception:
            failed = True
        print(json.dumps([failed, time.perf_counter() - started]), file=answers, flush=True)


if __name__ == "__main__":
    main()
