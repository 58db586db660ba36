import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chatcore.workspace.files import Workspace
from chatcore.workspace.fuzzy import MAX_QUERY_LENGTH, PathIndex
from chatcore.workspace.picker import SMALL_REPO_FILES, Entry, Picker

PATHS = sorted(
    [
        "README.md",
        "docs/query.md",
        "tests/test_query.py",
        "tests/auth/forms.py",
        "shop/db/query.py",
        "shop/db/query_utils.py",
        "shop/db/subquery.py",
        "shop/auth/forms.py",
        "shop/admin/forms.py",
        "shop/admin/user_views.py",
        "shop/usurvival.py",
        "shop/Résumé.txt",
        "web/[id].tsx",
        "shop.py",
    ]
)


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("query", "shop/db/query.py"),
        ("readme", "README.md"),
        ("@./shop\\auth/forms.py", "shop/auth/forms.py"),
        ("auth/forms", "shop/auth/forms.py"),
        ("forms admin", "shop/admin/forms.py"),
        ("dbqu", "shop/db/query.py"),
        ("usvi", "shop/admin/user_views.py"),
        ("qurey", "shop/db/query.py"),
        ("resume", "shop/Résumé.txt"),
        ("[id]", "web/[id].tsx"),
    ],
)
def test_the_meant_file_comes_first(query, best):
    assert PathIndex(PATHS).find(query, 5)[0] == best


def test_the_start_folder_wins_a_tie():
    assert PathIndex(PATHS, near="tests").find("forms", 1) == ["tests/auth/forms.py"]


def test_no_match_gives_nothing_and_no_query_gives_the_top_level():
    assert PathIndex(PATHS).find("zzz", 5) == PathIndex([]).find("query", 5) == []
    assert PathIndex(PATHS).find("", 2) == ["shop.py", "README.md"]


def test_letters_past_the_limit_are_passed_over():
    path = "a" * MAX_QUERY_LENGTH
    assert PathIndex([path]).find(path + "zz", 1) == [path]
    assert PathIndex([path]).find(path[2:] + "zz", 1) == []


@given(st.text() | st.text("shop/.]^\\-qy \n"), st.integers(0, 5))
def test_any_query_gives_distinct_paths_within_the_limit(query, limit):
    found = PathIndex(PATHS).find(query, limit)
    assert len(found) == len(set(found) & set(PATHS)) <= limit


@given(st.sampled_from(PATHS), st.sets(st.integers(0, 30)))
def test_a_path_is_found_by_any_of_its_letters_in_order(path, dropped):
    query = "".join(letter for at, letter in enumerate(path) if at not in dropped)
    assert path in PathIndex(PATHS).find(query, len(PATHS))


def test_the_tree_has_folders_first_and_nothing_off_limits(repo):
    repo.write(dict.fromkeys([*PATHS, "shop/.env", "shop/logo.png"], ""))
    picker = Picker(Workspace(repo.root))
    names = [entry.name for entry in picker.children("")]
    assert names == ["docs", "shop", "tests", "web", "README.md", "shop.py"]
    assert picker.children("shop")[2:] == [
        Entry("db", "shop/db", is_folder=True),
        Entry("Résumé.txt", "shop/Résumé.txt", is_folder=False),
        Entry("usurvival.py", "shop/usurvival.py", is_folder=False),
    ]
    assert picker.children("..") == picker.children(".git") == []


def test_a_small_repo_offers_a_new_file_at_once(repo):
    picker = Picker(Workspace(repo.write({"old.py": ""}).root))
    assert picker.find("fresh") == []
    repo.write({"fresh.py": ""})
    assert picker.find("fresh") == ["fresh.py"]


def test_a_large_repo_offers_a_new_file_soon(repo):
    repo.write({f"{number}.py": "" for number in range(SMALL_REPO_FILES + 1)})
    picker = Picker(Workspace(repo.root))
    assert picker.find("fresh") == []
    repo.write({"fresh.py": ""})
    while not (found := picker.find("fresh")):
        time.sleep(0.05)
    assert found == ["fresh.py"]


def test_pictures_and_pdfs_can_be_found_by_name(repo):
    picker = Picker(Workspace(repo.write({"shot.png": b"\0", "spec.pdf": b"\0", "s.zip": ""}).root))
    assert picker.find("s") == ["shot.png", "spec.pdf"]
