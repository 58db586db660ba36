import os

import pytest

from chatcore.workspace.reading import MAX_FILE_BYTES
from tests.support.editing import Desk, block, snapshot

posix = pytest.mark.skipif(os.name == "nt", reason="needs symbolic links")


@pytest.fixture(autouse=True)
def files(repo):
    repo.commit({"src/auth.py": "a = 1\n", "top.py": "t = 1\n", ".gitignore": "build/\n"})


def test_a_bare_name_never_makes_a_new_file_at_the_root(desk):
    assert "src/auth.py" in desk.refusal(block("auth.py", "", "a = 2\n"))
    desk.apply(block("auth.py", "a = 1\n", "a = 2\n"))
    assert desk.read("src/auth.py") == b"a = 2\n"
    assert not (desk.root / "auth.py").exists()
    desk.apply(block("./auth.py", "", "r = 1\n"))
    assert desk.read("auth.py") == b"r = 1\n"


def test_a_name_shared_by_two_files_means_the_one_that_the_model_saw(desk, repo):
    repo.write({"lib/auth.py": "a = 1\n"})
    reply = block("auth.py", "a = 1\n", "a = 2\n")
    assert "lib/auth.py or src/auth.py" in desk.refusal(reply)
    assert desk.apply(reply, seen=["lib/auth.py"]).files[0].path == "lib/auth.py"


def test_a_block_is_never_moved_to_another_file_that_it_happens_to_fit(desk):
    reply = block("top.py", "a = 1\n", "a = 2\n")
    assert "not in the file" in desk.refusal(reply, seen=["top.py", "src/auth.py"])
    assert "no such file" in desk.refusal(reply.replace("top", "nope"), seen=["src/auth.py"])


@pytest.mark.parametrize(
    ("head", "path"),
    [
        ("Create `src/new.py`, like `top.py`:", "src/new.py"),
        ("New file: docs/My Notes.md", "docs/My Notes.md"),
        ("Dockerfile", "Dockerfile"),
        ("**src/\\_\\_init\\_\\_.py**", "src/__init__.py"),
        ("app/(shop)/[id]/page.tsx", "app/(shop)/[id]/page.tsx"),
        (".editorconfig", ".editorconfig"),
        ("Creating util.py", "util.py"),
        ("Erstelle src/util.py jetzt", "src/util.py"),
        ("📄 util.py", "util.py"),
        ("### ✨**src/util.py**", "src/util.py"),
        ("Archivo: util.py", "util.py"),
        ("文件：util.py", "util.py"),
        ("创建util.py文件", "util.py"),
        ("util.pyを作成します。", "util.py"),
        ("Создаю файл util.py:", "util.py"),
        ("docs/说明.md", "docs/说明.md"),
        ("`Release notes.md`", "Release notes.md"),
        ("File: Makefile", "Makefile"),
    ],
)
def test_a_new_file_gets_the_name_that_was_meant(desk, head, path):
    desk.apply(block(head, "", "x\n"))
    assert desk.read(path) == b"x\n"


def test_a_nameless_new_file_does_not_replace_the_file_before_it(desk):
    reply = block("top.py", "t = 1\n", "t = 2\n") + block("And a helper:", "", "h = 1\n")
    assert "file exists" in desk.refusal(reply)


def test_paths_are_from_the_root_when_started_in_a_subfolder(repo, tmp_path):
    desk = Desk(repo.root / "src", tmp_path / "other.db")
    desk.apply(block("./auth.py", "", "r = 1\n") + block("top.py", "t = 1\n", "t = 2\n"))
    desk.close()
    assert (repo.root / "auth.py").read_bytes() == b"r = 1\n"
    assert (repo.root / "top.py").read_bytes() == b"t = 2\n"


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("../out.py", "outside"),
        ("src/../../out.py", "outside"),
        (".git/hooks/pre-commit", "git's own"),
        ("src/.GIT/config", "git's own"),
        ("src/.env", "secrets"),
        ("build/out.js", "ignored"),
        ("top.py/inner.py", "is a file"),
        (f"src/{'n' * 300}.py", "too long"),
    ],
)
def test_paths_off_limits_are_refused_as_targets_and_as_new_names(desk, path, cause):
    assert cause in desk.refusal(block(path, "", "x\n"))
    assert cause in desk.refusal(f"*** Rename File: src/auth.py -> {path}")


def test_an_ignored_file_is_edited_only_if_the_model_was_shown_it(desk, repo):
    repo.write({"build/out.js": "a\n"})
    reply = block("build/out.js", "a\n", "b\n")
    assert "ignored" in desk.refusal(reply)
    desk.apply(reply, seen=["build/out.js"])
    assert desk.read("build/out.js") == b"b\n"


@posix
def test_links_out_of_the_repo_or_into_git_are_not_followed(desk, tmp_path):
    (tmp_path / "outside").mkdir()
    (desk.root / "out").symlink_to(tmp_path / "outside")
    (desk.root / "hooks").symlink_to(".git/hooks")
    (desk.root / "dangling.py").symlink_to(tmp_path / "outside/new.py")
    for path, cause in [("out/x.py", "outside"), ("dangling.py", "outside"), ("hooks/x", "git's")]:
        assert cause in desk.refusal(block(path, "", "x\n"))
    assert os.listdir(tmp_path / "outside") == []


@posix
def test_a_link_within_the_repo_edits_its_target_and_stays_a_link(desk):
    (desk.root / "alias.py").symlink_to("top.py")
    assert desk.apply(block("alias.py", "t = 1\n", "t = 2\n")).files[0].path == "top.py"
    assert (desk.root / "alias.py").is_symlink()
    assert "symbolic link" in desk.refusal("*** Delete File: alias.py")
    assert "symbolic link" in desk.refusal("*** Rename File: alias.py -> b.py")


def test_a_rename_may_change_only_the_case(desk):
    before = snapshot(desk.root)
    desk.apply("*** Rename File: top.py -> Top.py")
    assert {"top.py", "Top.py"} & set(os.listdir(desk.root)) == {"Top.py"}
    desk.undo()
    assert snapshot(desk.root) == before


@pytest.mark.parametrize("name", ["src/auth.py", "src/login.py"])
def test_a_renamed_file_can_be_edited_under_either_name(desk, name):
    reply = "*** Rename File: auth.py -> login.py\n" + block(name, "a = 1\n", "a = 2\n")
    [file] = desk.apply(reply).files
    assert (file.label, file.added) == ("src/auth.py → src/login.py", 1)
    assert desk.read("src/login.py") == b"a = 2\n"


def test_a_file_can_be_moved_and_a_new_one_left_in_its_place(desk):
    desk.apply("*** Rename File: top.py -> lib/top.py\n" + block("top.py", "", "import lib\n"))
    assert (desk.read("top.py"), desk.read("lib/top.py")) == (b"import lib\n", b"t = 1\n")


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("*** Rename File: top.py -> src/auth.py", "exists already"),
        ("*** Rename File: top.py -> src", "is a folder"),
        ("*** Rename File: top.py", "two paths"),
        ("*** Delete File: src", "folder"),
        ("*** Delete File: nope.py", "no such file"),
        ("*** Delete File: top.py\n" + block("top.py", "t = 1\n", "t = 2\n"), "earlier edit"),
        (block("x/y.py", "", "1\n") + block("./x", "", "2\n"), "also used as a folder"),
    ],
)
def test_file_commands_that_would_lose_something_are_refused(desk, reply, cause):
    assert cause in desk.refusal(reply)


def test_the_size_of_an_edited_file_is_limited(desk, repo):
    text = "a\n" + "# filler line\n" * (MAX_FILE_BYTES // 14)
    repo.write({"big.py": text[:MAX_FILE_BYTES].ljust(MAX_FILE_BYTES)})
    desk.apply(block("big.py", "a\n", "ab\n"))
    assert "too big" in desk.refusal(block("big.py", "ab\n", "a\n"))
