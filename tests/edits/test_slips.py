"""What models really write, and what must come of it."""

import pytest

from chatcore.edits.parse import MAX_DIVIDERS
from chatcore.edits.plan import MAX_EDITS
from tests.support.editing import block

CODE = "class A:\n    def f(self):\n        x = 1\n\n        return x\n"
CHANGED = CODE.replace("x = 1", "x = 2").encode()
BODY = "<<<<<<< SEARCH\n        x = 1\n=======\n        x = 2\n>>>>>>> REPLACE\n"


@pytest.fixture(autouse=True)
def files(repo):
    repo.write({"src/a.py": CODE, "src/b.py": "y = 1\n"})


@pytest.mark.parametrize(
    "head",
    [
        "src/a.py\n```python",
        "```python\nsrc/a.py",
        "```python\n# src/a.py",
        "```src/a.py",
        "```python:src/a.py",
        '```python title="src/a.py"',
        "```\nsrc/a.py\n```\n```python",
        "### **File:** `src/a.py`\n\n```",
        "**src/a.py**:\n```",
        "1. `src/a.py` (the class)\n```",
        "src/a.py:1-5\n```",
        "src\\a.py\n```",
        "./src/a.py\n```",
        "b/src/a.py\n```",
        "repo/src/a.py\n```",
        "a.py\n```",
        "Like `src/b.py`, `src/a.py` needs it:\n```",
        "Update src/a.py\n```",
        "Change this:\n```",
    ],
)
def test_the_file_is_found_however_it_is_named(desk, head):
    desk.apply(f"{head}\n{BODY}```\n", seen=["src/a.py", "src/b.py"])
    assert desk.read("src/a.py") == CHANGED


@pytest.mark.parametrize(
    "reply",
    [
        BODY.replace("\n", "\r\n"),
        BODY.replace("<<<<<<< ", "<<<<<").replace("=======", "======").replace(">> ", ""),
        BODY.replace("<<<<<<<", "-------").replace(">>>>>>>", "+++++++"),
        "".join(f"   {line}\n" for line in BODY.splitlines()),
        BODY.replace("x = 1", "x = 1  "),
        BODY.replace("        x", "x"),
        BODY.replace("        x", "            x"),
        BODY.replace("        x", "\t\tx"),
        BODY.replace("        x", "3:         x"),
        BODY.replace("        x = 1", "  3 |         x = 1"),
        BODY.replace("        x", "3\t        x"),
        BODY.replace("        x", "\n        x"),
        BODY + BODY,
    ],
)
def test_slips_within_a_block_are_allowed_for(desk, reply):
    desk.apply(f"src/a.py\n{reply}")
    assert desk.read("src/a.py") == CHANGED


def test_a_forgotten_blank_line_is_kept_unless_it_touches_the_change(desk):
    tight = CODE.replace("\n\n", "\n")
    assert "not in the file" in desk.refusal(block("src/a.py", tight, tight.replace("1", "2")))
    desk.apply(block("src/a.py", tight, tight.replace("A", "B")))
    assert desk.read("src/a.py") == CODE.replace("A", "B").encode()


def test_a_diff_that_illustrates_a_block_is_not_applied_as_well(desk):
    desk.apply(f"src/a.py\n{BODY}In short:\n```diff\n-x = 1\n+x = 2\n```")
    assert desk.read("src/a.py") == CHANGED


def test_later_blocks_inherit_the_file_and_may_come_in_any_order(desk):
    second = block("Then the name:", "class A:\n", "class B:\n")
    third = block("", "        x = 2\n", "        x = 3\n")
    [file] = desk.apply(f"src/a.py\n{BODY}\n{second}{third}").files
    assert desk.read("src/a.py") == CODE.replace("1", "3").replace("A", "B").encode()
    assert (file.added, file.removed) == (2, 2)


def test_a_copy_made_by_an_earlier_block_does_not_make_a_later_one_ambiguous(desk, repo):
    repo.write({"c.py": "a\nb\n"})
    desk.apply(block("c.py", "a\n", "b\na\n") + block("c.py", "b\n", "c\n"))
    assert desk.read("c.py") == b"b\na\nc\n"


def test_spaces_become_the_tabs_that_the_file_has(desk, repo):
    repo.write({"m.go": "func f() {\n\tif a {\n\t\tb()\n\t}\n}\n"})
    desk.apply(block("m.go", "if a {\n    b()\n", "if a {\n    for {\n        b()\n    }\n"))
    assert desk.read("m.go") == b"func f() {\n\tif a {\n\t\tfor {\n\t\t\tb()\n\t\t}\n\t}\n}\n"


def test_a_search_that_alone_lost_its_margin_is_not_indented_twice(desk):
    assert "x = 1" in desk.refusal(block("src/a.py", "x = 1\n", "        x = 2\n"))


def test_numbers_that_belong_to_the_file_are_not_taken_for_line_numbers(desk, repo):
    repo.write({"t.yaml": "1: a\n2: b\n"})
    desk.apply(block("t.yaml", "1: a\n2: b\n", "1: a\n2: c\n"))
    assert desk.read("t.yaml") == b"1: a\n2: c\n"


def test_part_of_a_long_line_is_replaced_but_not_part_of_a_short_one(desk, repo):
    repo.write({"n.md": "It starts quickly and it never loses a word.\n", "v.py": "x = 1.5\n"})
    desk.apply(block("n.md", "it never loses a word\n", "it keeps all\n"))
    assert desk.read("n.md") == b"It starts quickly and it keeps all.\n"
    assert "not in the file" in desk.refusal(block("v.py", "x = 1\n", "x = 2\n"))


def test_markdown_with_fences_inside_the_edit_is_applied_whole(desk, repo):
    old, new = "Run:\n```sh\nmake\n```\n", "Run:\n```sh\nmake all\n```\n\n```diff\n-a\n+b\n```\n"
    repo.write({"README.md": f"# A\n{old}End\n"})
    desk.apply(block("README.md", old, new))
    assert desk.read("README.md") == f"# A\n{new}End\n".encode()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Install\n=======\nold\n", "Install\n=======\nnew\n"),
        ("=======\nInstall\n=======\n", "=====\nSetup\n=====\n"),
        ("old\n", "old\n\nLicense\n=======\n"),
        ("<<<<<<< HEAD\na\n=======\nb\n>>>>>>> main\n", "ab\n"),
    ],
)
def test_dividers_that_are_content_are_told_from_the_real_one(desk, repo, old, new):
    repo.write({"d.rst": f"Top\n\n{old}\nEnd\n"})
    desk.apply(block("d.rst", old, new))
    assert desk.read("d.rst") == f"Top\n\n{new}\nEnd\n".encode()


def test_a_misquote_after_an_underline_is_not_read_as_a_shorter_search(desk, repo):
    repo.write({"d.rst": "Install\n=======\nold\n"})
    reply = block("d.rst", "Install\n=======\nwrong\n", "Install\n=======\nnew\n")
    assert "not in the file" in desk.refusal(reply)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (BODY.removesuffix(">>>>>>> REPLACE\n"), "cut off"),
        (BODY.replace(">>>>>>> REPLACE", "```\nsrc/a.py\n```") + BODY, "cut off"),
        (BODY.replace("=======\n", ""), "no ======= line"),
        (BODY.replace("\n>", "\n=======\n>"), "second ======="),
        (BODY.replace("x = 1", "x = 11"), "closest lines, from line 3:\n```\n        x = 1\n"),
        (BODY.replace("        x = 1\n", ""), "SEARCH is empty"),
        (BODY.replace("x = 1", "x = 1\n        ...\n        return x"), "not in the file"),
    ],
)
def test_a_broken_block_is_never_guessed_at(desk, body, cause):
    assert cause in desk.refusal(f"src/a.py\n{body}")


def test_an_ambiguous_search_names_its_places(desk, repo):
    repo.write({"c.py": "f()\ng()\nf()\n"})
    assert "2 places (lines 1, 3)" in desk.refusal(block("c.py", "f()\n", "h()\n"))
    repo.write({"c.py": "f()\n" * 1001})
    assert "over 1,000 places" in desk.refusal(block("c.py", "f()\n", "h()\n"))


@pytest.mark.parametrize(
    "gap",
    [
        "… rest unchanged",
        "# ... rest of the class unchanged ...",
        "// ... existing code ...",
        "/* ... */",
        "...",
        "[...]",
        "# (rest of the file)",
        "# The rest of the code remains the same",
        "<!-- existing content here -->",
        "{/* other components unchanged */}",
    ],
)
def test_an_elision_never_replaces_code(desk, gap):
    assert "leaves code out" in desk.refusal(block("src/a.py", CODE, f"class B:\n    {gap}\n"))
    assert desk.propose(f"src/a.py\n```python\nclass B:\n    {gap}\n```\n") is None


def test_an_elision_is_refused_in_a_new_or_rewritten_file(desk):
    reply = block("src/a.py", "", "class B:\n    # ... rest unchanged\n")
    assert "leaves code out" in desk.refusal("*** Delete File: src/a.py\n" + reply)
    assert "leaves code out" in desk.refusal(reply.replace("a.py", "c.py"))


@pytest.mark.parametrize(
    "line",
    [
        "def f(): ...",
        "...",
        "...rest,",
        "# Wait for the other thread...",
        "# The rest of it is slow",
    ],
)
def test_real_code_is_not_taken_for_an_elision(desk, line):
    desk.apply(block("src/b.py", "y = 1\n", f"y = 1\n{line}\n"))
    assert desk.read("src/b.py") == f"y = 1\n{line}\n".encode()


def test_the_number_of_edits_in_a_reply_is_limited(desk, repo):
    repo.write({"c.py": "".join(f"a{n}\n" for n in range(MAX_EDITS + 1))})
    blocks = [block("c.py", f"a{n}\n", f"b{n}\n") for n in range(MAX_EDITS + 1)]
    assert "in parts" in desk.refusal("".join(blocks))
    assert desk.apply("".join(blocks[1:])).files[0].added == MAX_EDITS


def test_the_number_of_dividers_in_a_block_is_limited(desk):
    heading = "Heading\n=======\n"
    assert "more than" in desk.refusal(block("d.rst", "", heading * MAX_DIVIDERS))
    desk.apply(block("d.rst", "", heading * (MAX_DIVIDERS - 1)))
    assert desk.read("d.rst") == heading.encode() * (MAX_DIVIDERS - 1)


STEPS = "def f(a):\n    check(a)\n    log(a)\n    return a * 2\n"


@pytest.mark.parametrize(
    "comment",
    [
        "# Keep the validation",
        "# 保留现有的校验逻辑",
        "// Prüfung wie bisher",
        "-- reste inchangé",
        '"""Resto igual."""',
        "(validation and logging unchanged)",
    ],
)
def test_a_comment_in_place_of_code_is_an_elision_in_any_language(desk, repo, comment):
    repo.write({"s.py": STEPS})
    new = f"def f(a):\n    {comment}\n    return abs(a * 2)\n"
    assert "leaves code out" in desk.refusal(block("s.py", STEPS, new))


@pytest.mark.parametrize(
    "new",
    [
        STEPS.replace("check(a)", "# check(a)"),
        STEPS.replace("log(a)", "# For the audit.\n    record(a, now())"),
        STEPS.replace("    log(a)\n", ""),
        STEPS.replace("    log(a)\n", "#endif\n"),
    ],
)
def test_code_may_be_commented_out_explained_or_removed(desk, repo, new):
    repo.write({"s.py": STEPS})
    desk.apply(block("s.py", STEPS, new))
    assert desk.read("s.py") == new.encode()


def test_a_comment_on_much_shorter_code_is_pointed_out(desk, repo):
    repo.write({"s.py": STEPS.replace("log(a)", "log(a)\n    send(a)")})
    old = desk.read("s.py").decode()
    [file] = desk.propose(block("s.py", old, "def f(a):\n    # As before\n    yield\n")).files
    assert file.state == "pending" and "# As before" in file.warnings[0]


@pytest.mark.parametrize("path", ["f.py", "f.md"])
@pytest.mark.parametrize("old", ["", "old\n"])
def test_a_fence_closed_before_the_last_marker_is_not_written(desk, repo, path, old):
    repo.write({path: old})
    desk.apply(f"{path}\n```text\n<<<<<<< SEARCH\n{old}=======\nnew\n```\n>>>>>>> REPLACE\nDone.")
    assert desk.read(path) == b"new\n"


def test_sides_in_fences_of_their_own_are_read_without_them(desk):
    old, new = "```python\ny = 1\n```\n", "```python\ny = 2\n```\n"
    desk.apply(f"src/b.py\n<<<<<<< SEARCH\n{old}=======\n{new}>>>>>>> REPLACE\n")
    assert desk.read("src/b.py") == b"y = 2\n"


@pytest.mark.parametrize(
    ("path", "gap"),
    [
        ("notes.md", "/* ... */"),
        ("notes.md", "# ... rest"),
        ("notes.md", "// wie oben"),
        ("head.py", "..."),
    ],
)
def test_dots_stand_for_prose_and_comments_too(desk, repo, path, gap):
    repo.write({path: (old := "# Top\n# Licence\n# Terms\nend = 1\n")})
    assert "leaves code out" in desk.refusal(block(path, old, f"# Top\n{gap}\nend = 2\n"))


def test_a_stub_elsewhere_in_the_file_does_not_excuse_dots(desk, repo):
    old = "def work():\n    start()\n    finish()\n"
    repo.write({"a.py": f"def stub():\n    ...\n\n\n{old}"})
    assert "leaves code out" in desk.refusal(block("a.py", old, "def work(n):\n    ...\n"))
