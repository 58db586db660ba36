import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chatcore.chat.pins import drop_files, pin_files
from chatcore.workspace.mentions import RepoPaths

PATHS = [
    *("app/routes/posts.$postId.tsx", "app/routes/posts.tsx", "app/routes/$lang/about.tsx"),
    *("app/routes/about.tsx", "app/(shop)/[id]/page.tsx", "my notes/set up.py", "up.py"),
    *("@types/x.d.ts", "types/x.d.ts", "src/billing.py", "文档/说明.md", "Makefile", "bin/build"),
    *("src/utils.py", "tests/utils.py", "README.md", "docs/readme.md", "a.py", "a.py.orig"),
    *("café.py", "shot (1).png", "c++/main.c"),
]
REPO = RepoPaths(PATHS)


def named(message, repo=REPO):
    return [path for each in repo.named_in(message).named for path in each.paths]


@pytest.mark.parametrize("path", PATHS)
def test_what_the_menu_inserts_names_exactly_that_file(path):
    for message in ("@{}", "explain @{}, please", "请阅读@{}并总结", '(see @"{}").', "@{}를"):
        mentions = REPO.named_in(message.format(path))
        assert [(each.paths, each.marked) for each in mentions.named] == [((path,), True)]
        assert not mentions.unknown


NAMES = st.text("abA1 $@()[]-_é文", min_size=1, max_size=5).filter(lambda n: n == n.strip())


@settings(derandomize=True, max_examples=300)
@given(st.lists(st.lists(NAMES, min_size=1, max_size=3).map("/".join), min_size=1, max_size=5))
def test_the_menu_names_its_file_among_any_names(paths):
    paths = [path + ".py" for path in paths]
    assert named(f"explain @{paths[0]}\nplease", RepoPaths(set(paths))) == [paths[0]]


@pytest.mark.parametrize(
    ("message", "paths"),
    [
        ("billing.pyを説明して", ["src/billing.py"]),
        ("请看src/billing.py和up.py。", ["src/billing.py", "up.py"]),
        (r"C:\work\shop\SRC\Billing.py", ["src/billing.py"]),
        ("./up.py and the Makefile.", ["up.py", "Makefile"]),
        ("utils.py", ["src/utils.py", "tests/utils.py"]),
        ("@src/ and @tests", ["src/", "tests/"]),
        (unicodedata.normalize("NFD", "café.py"), ["café.py"]),
        ("site-packages/other/billing.py", []),
        ("setup.py, up.pyc, back-up.py, up.py.bak", []),
        ("build the src", []),
    ],
)
def test_a_path_is_found_however_it_is_typed(message, paths):
    assert named(message) == paths


def test_lines_come_with_the_name():
    found = REPO.named_in('up.py:3-9\n  File "/srv/src/billing.py", line 12, in total').named
    assert [(each.line, each.lines) for each in found] == [(0, (3, 9)), (1, (12, 12))]


def test_a_mistyped_path_is_reported_and_nothing_else_is_sent_for_it():
    mentions = REPO.named_in("compare @src/biling.py with @scr/up.py.")
    assert (mentions.named, mentions.unknown) == ((), ("src/biling.py", "scr/up.py"))
    assert REPO.closest("src/biling.py") == "src/billing.py"


def test_people_decorators_and_packages_are_no_mistyped_paths():
    message = 'ask @ann or a@b.com: @app.get("/"), @pytest.fixture, @babel/core\n```\n@x.py\n```'
    assert REPO.named_in(message).unknown == ()


def test_a_path_that_begins_with_an_at_sign_is_pinned_and_dropped(make_core, repo):
    repo.commit({"@types/x.d.ts": "a\n", "types/x.d.ts": "b\n", "app.ts": "c\n"})
    session = make_core(repo.root).new()
    for name in ("@types/x.d.ts", "@app.ts"):
        pin_files(session, name)
    assert session.state.pinned_files == ("@types/x.d.ts", "app.ts")
    assert drop_files(session, "@types/x.d.ts") == ["@types/x.d.ts"]
