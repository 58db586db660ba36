"""A machine for which some libraries have no wheel."""

import os
import subprocess
import sys

WITHOUT_WHEELS = """
import sys
sys.modules.update(dict.fromkeys(["onnxruntime", "chardetng_py", "Stemmer"]))
from chatcore.cli import main
sys.exit(main())
"""


def test_it_still_finds_and_reads_code_and_says_once_what_is_lost(repo, server, tmp_path):
    comment = "# Возвращает ставку налога на добавленную стоимость для этого заказа\n"
    repo.commit({"tax.py": f"{comment}def rounding_rate():\n    return 0.21\n".encode("cp1251")})
    command = [sys.executable, "-c", WITHOUT_WHEELS, "chat", "How are rates rounded?"]
    first, second = (
        subprocess.run(
            [*command, "--repo", repo.root, "--base-url", server.url],
            env=os.environ | {"HF_HUB_CACHE": str(tmp_path), "HF_ENDPOINT": server.root},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=True,
        ).stderr
        for _ in range(2)
    )
    assert comment in server.requests[0]["messages"][-1]["content"]
    assert "not by meaning" in first and "not installed" not in second
