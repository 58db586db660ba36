"""Coming back to conversations: branches, files, the trash, titles and other folders."""

import os
import shutil
import subprocess
import sys
import threading

import pytest

from chatcore.chat.actor import Actor
from chatcore.commands import CommandError, is_command, submit
from tests.conftest import Repo
from tests.support.browser import PROJECT
from tests.support.chats import ask, sent_text, wait_until


@pytest.fixture
def session(make_core, repo):
    session = make_core(repo.commit({"a.py": "x = 1\n"}).root).new()
    ask(session, "First question")
    return session


def ids(session):
    return [message.id for message in session.messages]


def titles(core):
    return [header.title for header in core.store.headers()]


@pytest.mark.parametrize("change", ["regenerate", "edit"])
def test_load_opens_the_branch_that_was_saved(session, change):
    submit(session, "/save plan")
    saved = ids(session)
    turn = session.retry() if change == "regenerate" else session.send("New", replacing=saved[0])
    other = turn.future.result(60)

    outcome = submit(submit(session, "/clear").session, "/load plan")

    assert (ids(outcome.session), outcome.text) == (saved, 'Loaded "First question": 2 messages.')
    assert outcome.session.message(other.id)


def test_load_says_when_it_shows_more_or_other_than_the_file(session, server):
    submit(session, "/save plan")
    first = ids(session)[0]
    ask(session, "Second question")
    assert "2 messages, and 2 that were added since" in submit(session, "/load plan").text

    server.reply("one two", chunk=4, gate=threading.Event())
    session.retry(first)
    wait_until(lambda: len(server.requests) == 3)
    assert "on another branch" in submit(session, "/load plan").text
    assert session.messages[-1].status == "streaming"


def test_a_branch_reopens_on_the_thread_that_was_left_also_after_a_restart(
    session, make_core, repo
):
    ask(session, "Second question")
    thread = ids(session)
    session.retry().future.result(60)
    session.switch(thread[-1])
    session.send("Another start", replacing=thread[0]).future.result(60)

    again = make_core(repo.root).open(session.id)
    again.switch(thread[0])

    assert ids(again) == thread


def test_every_deleted_conversation_can_be_restored_after_a_restart(session, make_core, repo):
    second = submit(session, "/delete").session
    ask(second, "Second question")
    submit(session.core.new(), f"/delete {second.id}")
    session.core.close()

    fresh = make_core(repo.root).new()
    listed = submit(fresh, "/trash").choices
    assert [each.label for each in listed] == ["Second question", "First question"]
    assert titles(fresh.core) == []
    assert ids(submit(fresh, listed[1].line).session) == ids(session)
    assert submit(fresh, "/restore").session.title == "Second question"


def test_an_emptied_trash_is_gone_and_a_guest_empties_only_their_own(session):
    submit(session, "/delete")
    guest, theirs = Actor("g1", sees_repo=False), session.core.new("g1")
    submit(theirs, "/trash empty", actor=guest)
    for line in ("/restore", "/delete", "/open"):
        with pytest.raises(CommandError):
            submit(theirs, f"{line} {session.id}", actor=guest)
    assert len(submit(session, "/trash").choices) == 1

    submit(session, "/trash empty")
    with pytest.raises(CommandError, match="no such conversation"):
        submit(session, f"/restore {session.id}")


def test_search_finds_a_title_in_any_form_and_only_for_its_owner(session):
    session.rename("Planning the Zürich migration")
    find = session.core.search.words
    for words in ("zurich", "migrations plan", "MIGRA"):
        assert [hit.conversation for hit in find(words)] == [session.id]
    assert find("rich ") == find("zurich zebra") == find("zurich", guest="g1") == []
    session.core.delete(session)
    assert find("zurich") == []


@pytest.mark.parametrize(
    "line",
    [
        *("/login returns 500, why?", "/health is very slow", "/files gives a 404, why?"),
        *("/test fails on CI, why?", "/save returns 500, why?"),
    ],
)
def test_a_sentence_that_starts_with_a_route_is_a_question(session, server, line):
    submit(session, line).turn.future.result(60)
    assert line in sent_text(server.requests[-1])


@pytest.mark.parametrize(
    "line",
    [
        *("/login", "/key sk-1", "/sav my plan", "/undo the last one", "/search why is it slow?"),
        *("/run make; echo $?", "/run ls log?", "/add a?"),
    ],
)
def test_a_slip_for_a_command_is_no_question(line):
    assert is_command(line)


def test_resume_takes_a_question_as_well_as_a_file(session, server, repo):
    def resume(word):
        command = [sys.executable, "-m", "chatcore", "chat", "--repo", repo.root, "--resume", word]
        command += ["--model", "openai/test", "--base-url", server.url]
        return subprocess.run(command, cwd=PROJECT, input="", capture_output=True, text=True)

    assert resume("and what about a.py").returncode == 0
    session.sync()
    assert [m.content for m in session.messages[::2]] == ["First question", "and what about a.py"]
    assert "Cannot open gone.json" in resume("gone.json").stderr


@pytest.mark.parametrize("kind", ["git", "plain"])
@pytest.mark.parametrize("way", ["renamed", "to another disk"])
def test_conversations_follow_a_moved_folder(make_core, tmp_path, kind, way):
    old, new = tmp_path / "m1", tmp_path / "m2"
    old.mkdir()
    (old / "a.py").write_text("x = 1\n")
    repo = Repo(old) if kind == "git" else None
    ask(make_core(old).new(), "About marmots")
    if repo:
        repo.commit({"a.py": "x = 2\n", "b.py": ""})
    if way == "renamed":
        old.rename(new)
    else:
        shutil.copytree(old, new)
        shutil.rmtree(old)

    moved = make_core(new)
    assert titles(moved) == ["About marmots"] and moved.search.words("marmots")
    assert titles(make_core(Repo(old).root)) == []
    assert titles(make_core(new)) == ["About marmots"]


def test_a_copy_or_an_unrelated_repo_takes_nothing_and_a_new_clone_in_place_keeps_all(
    session, make_core, repo, tmp_path
):
    assert titles(make_core(shutil.copytree(repo.root, tmp_path / "copy"))) == []
    shutil.rmtree(repo.root)
    assert titles(make_core(Repo(tmp_path / "unrelated").commit({"a.py": "x = 1\n"}).root)) == []
    assert titles(make_core(Repo(repo.root).root)) == ["First question"]


def test_a_folder_from_another_archive_does_not_inherit_a_deleted_ones_conversations(
    make_core, tmp_path
):
    def unpacked(name):
        (root := tmp_path / name).mkdir()
        for file, text in {"LICENSE": "MIT", "README.md": name, "index.js": name * 2}.items():
            (root / file).write_text(text)
            os.utime(root / file, (499162500, 499162500))
        return root

    ask(make_core(first := unpacked("left-pad")).new(), "About padding")
    moved = first.rename(tmp_path / "moved")
    assert make_core(unpacked("is-odd")).store.headers() == []
    assert len(make_core(moved).store.headers()) == 1


def test_a_conversation_of_another_folder_is_found_and_opens_as_a_copy(
    session, make_core, repo, tmp_path
):
    ask(session, "Do marmots hibernate?")
    ask(session.core.new("g1"), "A guest's marmots", actor=Actor("g1", sees_repo=False))
    here = make_core(Repo(tmp_path / "other").root).new()
    assert "/folders" in submit(here, "/open").text
    assert submit(here, "/folders zebras").choices == ()

    for words in ("", "marmots", str(repo.root)):
        (found,) = submit(here, f"/folders {words}").choices
        assert str(repo.root) in found.detail
        assert ids(submit(here, found.line).session) == ids(session)
    assert titles(here.core) == titles(session.core) == ["First question"]
