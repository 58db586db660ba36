"""Every byte outside an edit stays, secrets among them."""

import codecs

import pytest

from chatcore.edits.diff import hunks
from chatcore.workspace.secrets import mask
from tests.support.editing import block, snapshot

FRENCH = "# Le café est déjà prêt, et l'été à côté de la forêt était très agréable.\n"
JAPANESE = "# これは日本語のコメントです。設定ファイルを読み込んで、結果を表示します。\n"
KEY, OTHER_KEY = "ghp_" + "aB3dE6gH9" * 4, "ghp_" + "Zy8xW5vU2" * 4
SECRET_LINE = f'token = "{KEY}"\n'
MASKED_LINE = mask(SECRET_LINE).text


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.rstrip("\n").encode(),
        lambda text: text.rstrip("\n").replace("\n", "\r\n").encode(),
        lambda text: (FRENCH + text).encode("utf-8-sig"),
        lambda text: text.encode("utf-8-sig"),
        lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
        lambda text: (FRENCH + text).replace("\n", "\r\n").encode("utf-16"),
        lambda text: (FRENCH + text).encode("cp1252"),
        lambda text: (JAPANESE + text).encode("cp932"),
        lambda text: ("# a\u2028b\x0cc\n" + text).encode(),
    ],
)
def test_line_ends_encoding_and_mode_stay(desk, repo, save):
    repo.write({"run.sh": save("one\ntwo  \nthree\n")})
    (repo.root / "run.sh").chmod(0o754)
    mode = snapshot(repo.root)["run.sh"][1]
    desk.apply(block("run.sh", "one\ntwo\nthree\n", "1\ntwo\n3\n4\n"))
    assert snapshot(repo.root) == {"run.sh": (save("1\ntwo  \n3\n4\n"), mode)}


def test_mixed_line_ends_stay_line_by_line(desk, repo):
    repo.write({"m.txt": "a\r\nb\nc\r\nd\ne\r\n"})
    desk.apply(block("m.txt", "a\nb\nc\nd\ne\n", "a\nB\nC\nd\ne\nf\n"))
    assert desk.read("m.txt") == b"a\r\nB\nC\r\nd\ne\r\nf\r\n"


def test_a_file_deleted_and_written_anew_keeps_its_form(desk, repo):
    repo.write({"a.txt": codecs.BOM_UTF8 + b"a\r\n"})
    [file] = desk.apply("*** Delete File: a.txt\n" + block("a.txt", "", "b\nc\n")).files
    assert (file.kind, desk.read("a.txt")) == ("change", codecs.BOM_UTF8 + b"b\r\nc\r\n")


def test_an_empty_file_can_be_made_and_filled(desk):
    desk.apply(block("pkg/__init__.py", "", ""))
    assert desk.read("pkg/__init__.py") == b""
    desk.apply(block("pkg/__init__.py", "", "x = 1\n"))
    assert desk.read("pkg/__init__.py") == b"x = 1\n"


def test_text_that_the_encoding_cannot_hold_is_refused(desk, repo):
    repo.write({"a.py": (FRENCH + "x = 1\n").encode("cp1252")})
    assert 'cannot hold "日"' in desk.refusal(block("a.py", "x = 1\n", "x = '日'\n"))


def test_a_binary_file_can_be_moved_and_deleted_but_not_edited(desk, repo):
    data = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
    repo.write({"a.png": data})
    assert "binary" in desk.refusal(block("a.png", "PNG\n", "x\n"))
    desk.apply("*** Rename File: a.png -> b.png")
    desk.apply("*** Delete File: b.png")
    desk.undo()
    assert desk.read("b.png") == data


@pytest.mark.parametrize("line", [MASKED_LINE, SECRET_LINE])
def test_a_secret_beside_the_change_stays_and_is_not_shown(desk, repo, line):
    repo.write({"c.py": f"{SECRET_LINE}x = 1\n"})
    [file] = desk.apply(block("c.py", f"{line}x = 1\n", f"{line}x = 2\n")).files
    assert desk.read("c.py") == f"{SECRET_LINE}x = 2\n".encode()
    assert "REDACTED" in repr(hunks(file)) and KEY not in repr(file)


def test_a_secret_line_can_be_indented_or_replaced(desk, repo):
    repo.write({"c.py": SECRET_LINE})
    desk.apply(block("c.py", MASKED_LINE, f"if a:\n    {MASKED_LINE}"))
    assert desk.read("c.py") == f"if a:\n    {SECRET_LINE}".encode()
    desk.apply(block("c.py", MASKED_LINE, "token = env()\n"))
    assert desk.read("c.py") == b"if a:\n    token = env()\n"


def test_a_changed_line_keeps_the_secret_behind_its_mask(desk, repo):
    repo.write({"c.py": f"{SECRET_LINE}x = 1\n"})
    renamed = MASKED_LINE.replace("token =", "TOKEN: str =")
    rename = block("c.py", MASKED_LINE, renamed)
    assert KEY not in desk.refusal(rename + block("c.py", "TOKEN: str = 1\nx = 1\n", "y\n"))
    assert KEY not in repr(desk.apply(rename))
    assert desk.read("c.py") == f'TOKEN: str = "{KEY}"\nx = 1\n'.encode()


def test_an_edit_to_a_nearby_name_cannot_unmask_a_secret(desk, repo):
    repo.write({"pod.yaml": 'env:\n  - name: DB_PASSWORD\n    value: "Winter2024!"\n'})
    problem = desk.refusal(block("pod.yaml", "  - name: DB_PASSWORD\n", "  - name: SEASON\n"))
    assert "marks it as one" in problem and "Winter" not in problem


def test_a_mask_is_never_written(desk, repo):
    repo.write({"c.py": SECRET_LINE, "d.py": "x = 1\n"})
    for reply in (
        block("d.py", "x = 1\n", MASKED_LINE),
        block("new.py", "", MASKED_LINE),
    ):
        assert "in place of a secret" in desk.refusal(reply)


def test_secrets_that_look_alike_are_never_swapped(desk, repo):
    repo.write({"c.ini": f"[a]\n{SECRET_LINE}[b]\n{SECRET_LINE.replace(KEY, OTHER_KEY)}"})
    reply = block(
        "c.ini", f"[a]\n{MASKED_LINE}[b]\n{MASKED_LINE}", f"[b]\n{MASKED_LINE}[a]\n{MASKED_LINE}"
    )
    assert "secret" in desk.refusal(reply)


def test_the_closest_lines_hold_no_secret(desk, repo):
    repo.write({"c.py": f"{SECRET_LINE}retries = 1\n"})
    problem = desk.refusal(block("c.py", 'token = "x"\nretries = 1\n', "y\n"))
    assert MASKED_LINE in problem and KEY not in problem
