import os

import pytest

from chatcore.workspace.files import Workspace


@pytest.mark.skipif(os.name != "posix", reason="the stand-in for git is a shell script")
def test_files_are_still_listed_when_git_hangs(repo, tmp_path, monkeypatch):
    repo.commit({"a.py": "x = 1\n", ".gitignore": "*.log\n"}).write({"debug.log": "x\n"})
    (hanging := tmp_path / "git").write_text("#!/bin/sh\nexec sleep 600\n")
    hanging.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setattr("chatcore.workspace.git_command.GIT_TIMEOUT_SECONDS", 0.2)
    assert set(Workspace(repo.root).files()) == {".gitignore", "a.py"}
