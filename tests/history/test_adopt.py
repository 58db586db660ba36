import pytest
from msgspec.structs import replace

from chatcore.errors import StoreError
from chatcore.history.adopt import adopt_all
from chatcore.history.database import Database
from chatcore.history.messages import Conversation, Message, Summary, now
from chatcore.history.store import Store
from chatcore.tokens import count_tokens
from tests.support.conversations import (
    AIDER,
    CLAUDE,
    LIBRECHAT,
    OPEN_WEBUI,
    PLAIN,
    adopt,
    chatgpt,
    said,
)


@pytest.fixture
def store(tmp_path):
    database = Database(tmp_path / "record.db")
    yield Store(database, "repo")
    database.close()


def turn(id, parent=None, **fields):
    role = "user" if id.startswith("q") else "assistant"
    return Message(**{"role": role, "content": id, "id": id, "parent": parent, **fields})


def file(*tree, **fields):
    fields = {"id": "chat", "title": "Title", "leaf": tree[-1].id, **fields}
    return Conversation(tree=list(tree), **fields)


def load(store, conversation, **options):
    return adopt(store, conversation, may_pin=lambda path: not path.startswith(".."), **options)


def stored(store, id):
    return store.conversation(store.header(id))


Q, A = turn("q"), turn("a", "q")


@pytest.mark.parametrize(
    "export",
    [[chatgpt()], [CLAUDE], [OPEN_WEBUI], LIBRECHAT, PLAIN, AIDER],
    ids=["chatgpt", "claude", "openwebui", "librechat", "plain", "aider"],
)
def test_importing_twice_changes_nothing(store, read_file, export):
    [conversation, *_] = found = read_file(export)
    ids = adopt_all(store, found, may_pin=bool)
    headers = store.headers()
    assert adopt_all(store, read_file(export), may_pin=bool) == ids
    assert store.headers() == headers
    assert (len(headers), headers[0].title) == (1, conversation.title)
    assert said(stored(store, ids[0])) == said(conversation)


def test_counts_are_made_afresh_and_only_allowed_pins_are_kept(store):
    question = turn("q", content="many words " * 50, token_count=1)
    summary = Summary("S", "q")
    id = load(store, file(question, pinned_files=("a.py", "../secret"), summary=summary))
    conversation = stored(store, id)
    assert conversation.tree[0].token_count == count_tokens(question.content)
    assert (conversation.pinned_files, conversation.summary) == (("a.py",), summary)


def test_loading_an_older_save_goes_on_to_the_turns_added_since(store):
    id = load(store, file(Q, A))
    store.write(id, [turn("q2", "a"), turn("a2", "q2")], leaf="a2", title="Renamed")
    assert load(store, file(Q, A)) == id
    assert said(stored(store, id)) == ["q", "a", "q2", "a2"]
    assert stored(store, id).title == "Renamed"


def test_the_turns_added_since_are_found_from_another_branch(store):
    saved = file(Q, turn("a0", "q"), A)
    id = load(store, saved)
    store.write(id, [turn("q2", "a")], leaf="a0")
    load(store, saved)
    assert said(stored(store, id)) == ["q", "a", "q2"]


def test_turns_added_on_both_sides_become_two_branches(store):
    id = load(store, file(Q, A))
    store.write(id, [turn("q-here", "a")], leaf="q-here")
    assert load(store, file(replace(Q, pinned=True), A, turn("q-there", "a"))) == id
    conversation = stored(store, id)
    assert [m.id for m in conversation.tree] == ["q", "a", "q-here", "q-there"]
    assert (conversation.leaf, conversation.tree[0].pinned) == ("q-there", True)


@pytest.mark.parametrize("order", [1, -1])
def test_a_reply_saved_while_it_streamed_gives_way_to_the_whole(store, order):
    part, whole = replace(A, content="It", status="stopped"), replace(A, content="It works")
    [id] = {load(store, file(Q, answer)) for answer in [part, whole][::order]}
    assert [(m.content, m.status) for m in stored(store, id).tree][1] == ("It works", "done")


def test_a_reply_saved_at_its_last_word_is_marked_done_by_the_whole(store):
    load(store, file(Q, replace(A, status="stopped")))
    assert stored(store, load(store, file(Q, A))).tree[1].status == "done"


def test_files_that_disagree_under_one_id_are_all_kept_once(store):
    versions = [
        file(Q, A),
        file(Q, replace(A, content="edited")),
        file(Q, replace(A, content="edited"), turn("q2", "a")),
        file(Q, replace(A, content="edited"), turn("q2", "a", content="edited too")),
        file(replace(A, parent=None)),
    ]
    ids = [load(store, version) for version in versions]
    assert [load(store, version) for version in versions] == ids
    assert sorted(said(stored(store, header.id)) for header in store.headers()) == [
        ["a"],
        ["q", "a"],
        ["q", "edited", "edited too"],
        ["q", "edited", "q2"],
    ]


def test_other_line_ends_are_no_disagreement(store):
    assert load(store, file(turn("q", content="a\nb"))) == load(
        store, file(turn("q", content="a\r\nb\r\n"))
    )


def test_a_guests_upload_never_touches_the_owners_conversation(store):
    mine = load(store, file(Q))
    assert load(store, file(Q, A), guest="guest") != mine
    assert said(stored(store, mine)) == ["q"]


def test_a_deleted_conversation_can_be_loaded_again(store):
    store.delete(id := load(store, file(Q, A, turn("q2", "a"))))
    assert said(stored(store, load(store, file(Q, A)))) == ["q", "a"]
    store.restore(id)
    assert said(stored(store, id)) == ["q", "a", "q2"]


def test_the_list_is_ordered_by_the_files_times_but_never_the_future(store):
    load(store, file(Q, id="past", updated="2024-01-01T03:00:00+03:00"))
    load(store, file(Q, id="future", updated="2999-01-01T00:00:00+00:00"))
    future, past = store.headers()
    assert past.updated == "2024-01-01T00:00:00.000+00:00"
    assert past.updated < future.updated <= now()


def test_import_all_reports_progress(store):
    reports = []
    files = [file(Q, A, id=f"c{number}") for number in range(500)]
    adopt_all(store, files, may_pin=bool, progress=lambda *report: reports.append(report))
    assert reports[0] < reports[-1] == (len(store.headers()), 500)


def test_a_full_disk_leaves_no_half_conversation(store):
    [(pages,)] = store.database.query("PRAGMA page_count")
    store.database.query(f"PRAGMA max_page_count = {pages}")
    with pytest.raises(StoreError, match="full"):
        load(store, file(Q, replace(A, content="word " * 20_000)))
    assert store.with_origin("chat", "") is None
