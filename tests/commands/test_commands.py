import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chatcore.chat.actor import Actor
from chatcore.chat.pins import MAX_DROPPED_FILES
from chatcore.chat.report import context_report
from chatcore.commands import COMMANDS, CommandError, complete_argument, is_command, submit
from chatcore.errors import ChatcoreError, FileError, NotAllowed
from chatcore.settings import load_settings
from tests.support.chats import ask


@pytest.fixture
def session(make_core, repo):
    repo.commit({"src/my app.py": "x = 1\n", "src/b.py": "y = 2\n", "lib/b.py": "", ".env": "A=1"})
    session = make_core(repo.root).new()
    ask(session, "First question")
    return session


def saved(session, name):
    return json.loads((session.core.sessions_folder / name).read_text("utf-8"))


def test_an_unknown_command_never_reaches_the_model(session, server):
    with pytest.raises(CommandError) as error:
        submit(session, "/x")
    assert str(error.value) == "Unknown command: /x (type /help for available commands)"
    assert len(server.requests) == 1


@pytest.mark.parametrize("line", ["/api/users returns 500", "/index.html is blank", "// why?", "/"])
def test_a_message_that_starts_with_a_path_is_a_question(session, server, line):
    submit(session, line).turn.future.result()
    assert server.requests[-1]["messages"][-1]["content"].endswith(line)


def test_help_lists_every_command_in_any_letter_case(session):
    lines = submit(session, " /HELP\n").text.splitlines()
    assert [line.split()[0] for line in lines] == [f"/{name}" for name in COMMANDS]


def test_clear_resets_the_meter_and_leaves_the_conversation_in_the_list(session):
    fresh = submit(session, "/clear").session
    assert context_report(fresh).parts.history == context_report(fresh).stored == 0
    assert context_report(session).parts.history > 0
    assert [choice.label for choice in submit(fresh, "/open").choices] == ["First question"]


@pytest.mark.parametrize("name", ["plan", "my plan", '"my plan.json"', "计划 一", "v1.2 notes"])
def test_a_name_is_saved_and_found_again(session, name):
    submit(session, f"/save {name}")
    loaded = submit(session.core.new(), f"/load {name}").session
    assert loaded.messages == session.messages
    assert complete_argument(session, "load", "") == [
        name.strip('"').removesuffix(".json") + ".json"
    ]


def test_load_add_turns_and_save_again_keeps_the_new_turns(session, make_core, tmp_path):
    submit(session, "/save plan")
    (tmp_path / "elsewhere").mkdir()
    loaded = submit(make_core(tmp_path / "elsewhere").new(), "/load plan").session
    ask(loaded, "Second question")

    assert not submit(loaded, "/save plan").confirm
    assert saved(session, "plan.json")["messages"][2]["content"] == "Second question"


def test_saving_over_another_conversation_asks_first(session):
    submit(session, "/save plan")
    other = session.core.new()
    ask(other, "Other question")

    assert submit(other, "/save plan").confirm
    assert saved(session, "plan.json")["title"] == "First question"
    submit(other, "/save plan", confirmed=True)
    assert saved(session, "plan.json")["title"] == "Other question"


def test_a_sessions_folder_that_cannot_be_written_is_named(session):
    session.core.sessions_folder.write_text("a file is in the way")
    with pytest.raises(FileError, match="sessions"):
        submit(session, "/save plan")


def test_a_missing_or_broken_file_is_named_and_changes_nothing(session, tmp_path):
    (tmp_path / "broken.json").write_text('[\n{"role": "user", "content": "Hi"},\n]')
    with pytest.raises(FileError, match="nowhere"):
        submit(session, "/load nowhere")
    with pytest.raises(FileError, match=r"line \d"):
        submit(session, f"/load {tmp_path / 'broken.json'}")
    assert len(session.core.store.headers()) == 1


def test_a_file_of_many_conversations_offers_a_choice(session, tmp_path):
    lines = [
        json.dumps({"messages": [{"role": "user", "content": word}]}) for word in ("Red", "Blue")
    ]
    (tmp_path / "many.jsonl").write_text("\n".join(lines))

    everything, _, blue = submit(session, f"/load {tmp_path / 'many.jsonl'}").choices

    assert submit(session, blue.line).session.title == "Blue"
    assert "Imported 2" in submit(session, everything.line).text
    assert len(session.core.store.headers()) == 3


def test_a_loaded_file_cannot_pin_what_the_rules_keep_out(session, tmp_path):
    submit(session, "/save plan")
    pins = {"id": "another", "pinned_files": ["../outside", ".env", "src/b.py"]}
    (tmp_path / "pins.json").write_text(json.dumps(saved(session, "plan.json") | pins))
    loaded = submit(session, f"/load {tmp_path / 'pins.json'}").session
    assert loaded.state.pinned_files == ("src/b.py",)


def test_add_takes_paths_folders_and_bare_names_and_drop_undoes_it(session):
    assert "tokens" in submit(session, "/add my app.py").text
    submit(session, "/add src")
    assert session.state.pinned_files == ("src/my app.py", "src/b.py")
    submit(session, "/drop 'src/my app.py'")
    assert submit(session, "/files").text.startswith("src/b.py")
    submit(session, "/drop")
    assert session.state.pinned_files == ()


def test_add_and_drop_take_a_pattern_over_the_files_on_offer(session):
    submit(session, "/add src/**/*.py")
    assert set(session.state.pinned_files) == {"src/my app.py", "src/b.py"}
    submit(session, "/drop *b.py")
    assert (session.state.pinned_files, session.state.dropped_files) == (("src/my app.py",), ())
    with pytest.raises(FileError, match="no file"):
        submit(session, "/add *env")


@pytest.mark.parametrize(
    ("path", "cause"),
    [("b.py", "Several files"), ("c.py", "no file"), (".env", "secret"), ("../x", "outside")],
)
def test_add_refuses_with_the_cause(session, path, cause):
    with pytest.raises(FileError, match=cause):
        submit(session, f"/add {path}")


def test_model_switches_for_this_run_and_retry_takes_a_route_or_model(session, server):
    assert "/model openai/test" in [choice.line for choice in submit(session, "/model").choices]
    submit(session, "/model openai/second")
    assert submit(session, "/retry research").turn.future.result().intent == "research"
    submit(session, "/retry openai/third").turn.future.result()
    assert [request["model"] for request in server.requests] == ["test", "second", "third"]


def test_a_model_behind_a_base_url_is_never_remembered_without_it(session):
    session.core.choose_model("openai/second", remember=True)
    assert load_settings().model == ""


def test_search_leads_to_a_message_on_another_branch(session, server):
    server.reply("The marmot hibernates", "Something else")
    found, _ = ask(session, "Second question")
    session.retry().future.result()

    outcome = submit(session, submit(session.core.new(), "/search marmots").choices[0].line)

    assert outcome.focus == outcome.session.messages[-1].id == found.id


def test_guests_cannot_touch_the_disk_the_model_or_the_server(session):
    guest = Actor("g1", "Guest", sees_repo=False)
    own = session.core.new("g1")
    for line in ("/save x", "/load x", "/model x", "/retry x/y", "/accept", "/exit", "/add src"):
        for where in (own, session):
            with pytest.raises(NotAllowed):
                submit(where, line, actor=guest)
    assert submit(own, "/open", actor=guest).choices == ()
    with pytest.raises(CommandError):
        submit(own, f"/open {session.id}", actor=guest)


def test_any_command_line_gives_an_outcome_or_a_clear_error(session, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # These would start a turn, a program or a server, or write wherever the text points.
    active = {"retry", "unmask", "save", "share", "search", "model", "run", "test"}
    names = sorted({*COMMANDS} - active)

    @given(st.sampled_from(names), st.text(st.characters(), max_size=20) | st.just("x" * 5000))
    def check(name, argument):
        assert is_command(line := f"/{name} {argument}")
        try:
            assert submit(session, line).turn is None
        except ChatcoreError as error:
            assert str(error)

    check()


def test_a_retry_on_a_misspelt_model_leaves_the_answer_in_place(session):
    before = list(session.messages)
    with pytest.raises(ChatcoreError, match="Name a model"):
        submit(session, "/retry openai/")
    assert session.messages == before


def test_quotes_that_are_no_pair_stay(session):
    submit(session, '/summary "a" beats "b"')
    assert session.state.summary.text == '"a" beats "b"'


@pytest.mark.parametrize("name", [".", "./", "@src", "src//", "src\\"])
def test_drop_unpins_however_the_folder_is_spelt_and_bars_nothing(session, name):
    submit(session, "/add src/b.py")
    submit(session, f"/drop {name}")
    assert session.state.pinned_files == session.state.dropped_files == ()


def test_only_so_many_files_can_be_dropped(make_core, repo):
    repo.write({f"vendor/{number}.py": "x" for number in range(MAX_DROPPED_FILES)} | {"a.py": "x"})
    session = make_core(repo.root).new()
    assert submit(session, "/drop vendor").text == "Dropped 1,000 files"
    with pytest.raises(FileError, match="At most 1,000"):
        submit(session, "/drop a.py")


@pytest.mark.parametrize("command", ["/add", "/drop", "/save", "/load"])
def test_a_name_too_long_for_the_disk_is_a_clear_error(session, command):
    with pytest.raises(FileError):
        submit(session, f"{command} {'a' * 300}")


@pytest.mark.skipif(os.name == "nt", reason="needs named pipes and links")
@pytest.mark.parametrize("name", ["pipe", "loop"])
def test_save_never_replaces_what_is_no_file(session, tmp_path, name):
    os.mkfifo(tmp_path / "pipe")
    os.symlink("loop", tmp_path / "loop")
    with pytest.raises(FileError, match="a pipe or a broken link"):
        submit(session, f"/save {tmp_path / name}", confirmed=True)


def test_half_a_character_in_a_title_is_replaced(session):
    session.rename("Plan \ud83d")
    assert session.title == "Plan ?"
