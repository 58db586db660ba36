from hypothesis import given
from hypothesis import strategies as st

from chatcore.edits.diff import MAX_MARKED_CHARS, align, build, hunks
from tests.support.editing import block


def marked(file):
    lines = (line for hunk in hunks(file) for line in hunk.lines)
    return [line.text[start:end] for line in lines for start, end in line.marks]


def test_hunks_number_their_lines_as_git_does(desk, repo):
    repo.commit({"n.txt": "".join(f"n{n}\n" for n in range(30))})
    reply = block("n.txt", "n1\n", "") + block("n.txt", "n20\n", "x\ny\n")
    first, second = hunks(desk.apply(reply).files[0])
    printed = repo.git("diff").decode()
    assert f"\n{first.header}" in printed and f"\n{second.header}" in printed
    assert [(line.kind, line.old, line.new, line.text) for line in second.lines[2:7]] == [
        ("context", 20, 19, "n19"),
        ("remove", 21, None, "n20"),
        ("add", None, 20, "x"),
        ("add", None, 21, "y"),
        ("context", 22, 22, "n21"),
    ]


def test_only_the_words_that_changed_are_marked(desk, repo):
    old, new = "total = add(first, old one)\n", "log()\ntotal = add(first, new two)\n"
    repo.write({"a.py": old})
    assert marked(desk.propose(block("a.py", old, new)).files[0]) == ["old one", "new two"]


def test_a_very_long_line_gets_no_marks(desk, repo):
    for size, marks in [(MAX_MARKED_CHARS, ["a", "b"]), (MAX_MARKED_CHARS + 1, [])]:
        old, new = (f" {end}\n".rjust(size + 1, "x") for end in "ab")
        repo.write({"a.py": old})
        assert marked(desk.propose(block("a.py", old, new)).files[0]) == marks


def test_a_change_to_the_final_newline_is_visible(desk, repo):
    repo.write({"a.py": "a"})
    reply = "```diff\n--- a.py\n+++ a.py\n@@ -1 +1 @@\n-a\n\\ No newline at end of file\n+a\n```"
    [hunk] = hunks(desk.propose(reply).files[0])
    assert [line.text for line in hunk.lines] == ["a \\ No newline at end of file", "a"]


@given(*[st.lists(st.sampled_from("aaaaaabcd"), max_size=40)] * 2)
def test_the_hunks_turn_the_old_text_into_the_new(old, new):
    lines = [line for hunk in build(old, new, align(old, new)) for line in hunk.lines]
    removed = {line.old for line in lines if line.kind == "remove"}
    result = [text for number, text in enumerate(old, 1) if number not in removed]
    for line in lines:
        assert line.old is None or old[line.old - 1] == line.text
        assert line.new is None or new[line.new - 1] == line.text
        if line.kind == "add":
            result.insert(line.new - 1, line.text)
    assert result == new
