"""Chatcore as a user installs it: away from the checkout, with only what the wheel holds."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]


def test_the_wheel_holds_every_file_and_chats_from_elsewhere(tmp_path, repo, server):
    site, source = tmp_path / "site", tmp_path / "source"
    shutil.copytree(ROOT / "chatcore", source / "chatcore", ignore=lambda *_: ["__pycache__"])
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, source)
    install = ["install", "-q", "--no-deps", "--no-compile", "--no-build-isolation", "--target"]
    subprocess.run([sys.executable, "-m", "pip", *install, site, source], check=True)

    def files(top):
        return {path.relative_to(top) for path in (top / "chatcore").rglob("*.*")}

    assert files(site) == files(source)
    repo.commit({"tax.py": "def vat_rate():\n    return 0.21\n"})
    server.reply("21%.")
    arguments = ["chat", "What does vat_rate return?", "--base-url", server.url]
    printed = subprocess.check_output(
        [sys.executable, "-m", "chatcore", *arguments],
        cwd=repo.root,
        env=os.environ | {"PYTHONPATH": str(site)},
        stdin=subprocess.DEVNULL,
    )
    assert printed.strip() == b"21%."
    assert "return 0.21" in server.requests[0]["messages"][-1]["content"]
    assert repo.git("status", "--porcelain", "--ignored") == b""


def test_requirements_pin_every_dependency_and_name_no_index():
    lines = (ROOT / "requirements.txt").read_text("utf-8").splitlines()
    pins = [Requirement(line) for line in lines]
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    for wanted in map(Requirement, project["dependencies"]):
        versions = [
            str(pin.specifier).removeprefix("==")
            for pin in pins
            if pin.name == canonicalize_name(wanted.name)
        ]
        # A limit for one platform holds only for that platform's pin.
        fitting = any if wanted.marker else all
        assert versions and fitting(version in wanted.specifier for version in versions), wanted
    assert not any(pin.url for pin in pins)
