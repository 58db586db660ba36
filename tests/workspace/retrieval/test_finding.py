import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from chatcore.workspace.retrieval.query import MAX_QUERY_CHARACTERS
from tests.support.retrieving import paths_of, text_of


@pytest.mark.parametrize(
    ("question", "first"),
    [
        ("explain the session cookie", "shop/sessions.py"),
        ("how is tax added to invoices?", "billing/invoices.py"),
        ("thanks! now, where do we compute the tax?", "billing/invoices.py"),
        ("what is an invoice?", "billing/invoices.py"),
        ("which tests cover the session cookie?", "tests/test_sessions.py"),
        ("what do the docs say about the session cookie?", "docs/cookies.md"),
    ],
)
def test_a_question_finds_its_file_first(ask_shop, question, first):
    gathered = ask_shop(question)
    assert paths_of(gathered)[0] == first
    assert gathered.strength > 0
    assert all(snippet.reason for snippet in gathered.ranked)


@pytest.mark.parametrize(
    "message",
    [
        "Thanks!",
        "ok great, that works",
        "hi",
        "👍",
        "what is a monad?",
        "why is the sky blue?",
        "write me a haiku about a cookie",
        "how do I sum a list in python?",
    ],
)
def test_small_talk_and_general_questions_bring_no_code(ask_shop, message):
    assert ask_shop(message).ranked == ()


def test_small_talk_does_not_wait_for_the_index(ask_shop):
    ask_shop("thanks")
    assert not ask_shop.retriever.status.ready


def test_a_friendly_bug_report_is_not_small_talk(ask_shop):
    report = "Hi, thanks for the great library!\n\nI get logged out since the cookie is unsigned."
    assert paths_of(ask_shop(report))[0] == "shop/sessions.py"


def test_a_snippet_is_the_definition_and_not_the_whole_file(shop, ask_shop):
    filler = "".join(f"def step{n}(a):\n" + "    a = a * 2 + 1\n" * 20 + "\n" for n in range(40))
    wanted = "@cached\ndef refund_order(order):\n" + "    order.undo()\n" * 20
    shop.commit({"billing/steps.py": f"{filler}{wanted}\n{filler}"})
    snippet = ask_shop("how are refunds made?").ranked[0]
    assert snippet.text + "\n" == wanted
    assert (snippet.start, snippet.end) == (881, 902)


@pytest.mark.parametrize(
    ("path", "content", "question"),
    [
        ("deploy.nix", "services.quokka.enable = true;\n", "where is quokka enabled?"),
        ("notes.txt", "Le café préféré\n".encode("utf-16"), "where is café mentioned?"),
        ("notes.txt", "\ufefffirst\r\nquokka habitat\r\n", "where is the quokka habitat?"),
        ("login.py", "# 验证用户密码\nx = 1\n", "用户密码在哪里"),
        ("vendor/lib/zoo.js", "x\n" * 4000 + "function quokka() {}\n", "where is quokka?"),
    ],
)
def test_any_text_file_is_searched(shop, ask_shop, path, content, question):
    shop.commit({path: content})
    gathered = ask_shop(question)
    assert paths_of(gathered)[0] == path
    assert any(word in text_of(gathered) for word in ("quokka", "café", "密码"))


TWINS = {f"{folder}/retry.py": "def backoff(delay):\n    return delay\n" for folder in "abc"}


def test_a_changed_file_ranks_higher(shop, ask_shop):
    shop.commit(TWINS).write({"c/retry.py": TWINS["c/retry.py"] + "\n"})
    best = ask_shop("where is the backoff delay?").ranked[0]
    assert best.path == "c/retry.py"
    assert "uncommitted" in best.reason


def test_the_start_folder_ranks_higher_among_many_alike(shop, asker):
    shop.commit({f"p{n}/retry.py": TWINS["a/retry.py"] for n in range(80)})
    assert paths_of(asker(shop.root / "p77")("where is the backoff delay?"))[0] == "p77/retry.py"


def test_the_overview_has_readme_layout_and_entry_point(ask_shop):
    gathered = ask_shop("what does this project do?")
    assert paths_of(gathered)[0] == "README.md"
    assert {"pyproject.toml", "shop/__main__.py", "(layout)"} <= set(paths_of(gathered))
    assert "shop/ (5 files)" in text_of(gathered)


def test_agents_md_goes_with_code_but_ranks_last(shop, ask_shop):
    shop.commit({"AGENTS.md": "Use tabs.\n"})
    gathered = ask_shop("explain the session cookie")
    assert paths_of(gathered)[-1] == "AGENTS.md"
    assert gathered.ranked[-1] in gathered.subject
    assert ask_shop("what is a monad?").ranked == ()


@pytest.mark.parametrize("message", ["Review my changes", "anything wrong in @diff"])
def test_a_review_gets_staged_unstaged_and_untracked_changes(shop, ask_shop, message):
    shop.write({"shop/signing.py": "staged = 1\n"}).git("add", "-A")
    shop.write({"shop/views.py": "unstaged = 1\n", "shop/new.py": "a = 1\nuntracked = 1\n"})
    diffs = {snippet.path: snippet for snippet in ask_shop(message).ranked}
    assert "+staged = 1" in diffs["shop/signing.py"].text
    assert "+unstaged = 1" in diffs["shop/views.py"].text
    assert (diffs["shop/new.py"].start, diffs["shop/new.py"].end) == (1, 2)


def test_a_huge_change_is_cut_and_does_not_crowd_out_a_small_one(shop, ask_shop):
    shop.write({"big.py": "value = 1\n" * 9000, "small.py": "tiny = 1\n"})
    gathered = ask_shop("review my changes")
    assert set(paths_of(gathered)) == {"big.py", "small.py"}
    assert "big.py" in gathered.notes[0]


def test_a_review_says_when_there_is_nothing_to_review(ask_shop, asker, tmp_path):
    assert ask_shop("review my changes").notes == ("There are no uncommitted changes.",)
    (tmp_path / "plain").mkdir()
    assert "not a git repository" in asker(tmp_path / "plain")("review my changes").notes[0]


def test_a_secret_in_source_or_a_diff_is_masked(shop, ask_shop):
    token = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    shop.write({"shop/deploy.py": f'DEPLOY_TOKEN = "{token}"\n'})
    for message in ("where is the deploy token?", "review my changes"):
        gathered = ask_shop(message)
        assert "DEPLOY_TOKEN" in text_of(gathered)
        assert token not in text_of(gathered)
        assert gathered.ranked[0].held_back


def test_pinned_and_dropped_files_are_left_out(ask_shop):
    skip = frozenset({"shop/sessions.py"})
    for message in ("explain the session cookie", "explain shop/sessions.py", "`save_session`?"):
        assert "shop/sessions.py" not in paths_of(ask_shop(message, skip=skip))


def test_search_ranks_within_its_budget_and_reads_no_ignored_file(shop, ask_shop):
    shop.write({"error.log": "session cookie\n"})
    found = ask_shop.retriever.search("session cookie error.log", 120)
    assert found[0].path == "shop/sessions.py"
    assert sum(snippet.tokens for snippet in found) <= 120
    assert "error.log" not in [snippet.path for snippet in found]
    assert ask_shop.retriever.search('"AND (zzyzx', 500) == []


@pytest.mark.parametrize(("over", "found"), [(0, True), (20, False)])
def test_the_middle_of_a_very_long_message_is_not_searched(ask_shop, over, found):
    half = "\n." * ((MAX_QUERY_CHARACTERS - 10 + over) // 4)
    assert bool(ask_shop(f"{half} invoice {half}").ranked) == found


WORDS = "session cookie it shop/views.py:4 @diff @ `Invoice` ../x.py big.py overview \n ``` a.log"


def test_any_message_gets_true_lines_inside_both_budgets(shop, ask_shop):
    shop.commit({"big.py": "def cookie_jar():\n    return 'session ' * 3\n\n" * 300})
    shop.write({"a.log": "line\n" * 500, "AGENTS.md": "Be brief.\n" * 200})
    earlier = ask_shop("explain the session cookie")
    messages = st.lists(st.sampled_from(WORDS.split(" ")) | st.text(max_size=8), max_size=6)

    @given(messages.map(" ".join), st.integers(0, 900), st.integers(0, 900), st.booleans())
    @example("\ud800 \0/x.py", 500, 500, False)
    @example("a" * 5000 + ".py C:\\x.py ~nobody/x.py @" + "b/" * 300, 500, 500, False)
    @settings(max_examples=120)
    def check(text, subject, extra, follows):
        after = earlier if follows else None
        gathered = ask_shop(text, subject_tokens=subject, extra_tokens=extra, after=after)
        assert sum(snippet.tokens for snippet in gathered.subject) <= subject
        assert sum(snippet.tokens for snippet in gathered.extra) <= extra
        assert set(gathered.ranked) == {*gathered.subject, *gathered.extra}
        assert 0 <= gathered.strength <= 1
        sent = []
        for snippet in filter(lambda snippet: snippet.digest, gathered.ranked):
            lines = (shop.root / snippet.path).read_text().split("\n")
            assert snippet.text in "\n".join(lines[snippet.start - 1 : snippet.end])
            sent += [(snippet.path, n) for n in range(snippet.start, snippet.end + 1)]
        assert len(sent) == len(set(sent))

    check()
