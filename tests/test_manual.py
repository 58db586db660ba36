"""The manual's lists come from the code, and its links lead somewhere."""

import re
from pathlib import Path
from pkgutil import resolve_name

import pytest

from chatcore.cli import chat_parser, page_parser
from chatcore.commands import COMMANDS
from chatcore.settings import KEYS, Settings

ROOT = Path(__file__).parents[1]


def page(name):
    return (ROOT / "docs" / name).read_text("utf-8")


def test_the_command_list_is_the_command_table():
    rows = [
        f"| `{command.usage.replace('|', '/')}` | {command.help} |" for command in COMMANDS.values()
    ]
    assert re.findall(r"^\| `/.*", page("commands.md"), re.MULTILINE) == rows


def test_every_flag_and_setting_is_documented():
    flags = re.findall(r"--[a-z-]+", page_parser().format_usage() + chat_parser().format_usage())
    assert [flag for flag in flags if f"`{flag}" not in page("commands.md")] == []
    assert [key for key in KEYS if f"`{key}`" not in page("settings.md")] == []


def default_of(name):
    if name in KEYS:
        return getattr(Settings(), KEYS[name].attribute)
    owner, _, attribute = f"chatcore.{name}".rpartition(".")
    holder = resolve_name(owner)
    return getattr(holder() if isinstance(holder, type) else holder, attribute)


def test_each_limit_has_the_value_of_its_constant():
    rows = re.findall(
        r"^\|[^|]+\| ([\d,]+)( MiB)?[^|]*\|[^|]+\| `([\w.]+)` \|$",
        page("limits.md"),
        re.MULTILINE,
    )
    assert len(rows) > 70
    for number, mebibytes, name in rows:
        assert default_of(name) == int(number.replace(",", "")) * (2**20 if mebibytes else 1), name


@pytest.mark.parametrize(
    "path", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_links_lead_to_files(path):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", path.read_text("utf-8"))
    assert [target for target in targets if not (path.parent / target).exists()] == []
