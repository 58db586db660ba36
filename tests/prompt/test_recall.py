import base64
import random
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from chatcore.history.messages import Attachment, Message
from chatcore.prompt.recall import Recall
from chatcore.prompt.recall_quotes import MAX_RECALLED_CHARACTERS
from chatcore.tokens import count_tokens

DECISION = "Let's keep the refresh token in an httpOnly cookie."
QUESTION = "What did we decide about the refresh token?"
NOUNS = ("parser", "router", "queue", "worker", "schema", "widget", "socket", "buffer", "layout")


def chatter(count, seed=0):
    chance = random.Random(seed)
    return [
        "The {} calls the {} before the {}.".format(*chance.sample(NOUNS, 3)) for _ in range(count)
    ]


def branch_of(texts, start=datetime(2025, 3, 1, 12, tzinfo=UTC)):
    """Twenty messages a day, at local noon."""
    noon = start.replace(tzinfo=None).astimezone()
    return [
        Message(("user", "assistant")[n % 2], text, (noon + timedelta(days=n // 20)).isoformat())
        for n, text in enumerate(texts)
    ]


def recalled(branch, question, tokens=100, **options):
    return Recall().select(branch, len(branch), question, tokens, **options)


def test_a_decision_comes_back_500_messages_later_with_its_date_and_its_reply():
    branch = branch_of([*chatter(40), DECISION, "Agreed, for 14 days.", *chatter(500)])
    found = recalled(branch, QUESTION, 60)
    assert "3 March 2025\n" in found.text
    assert f"User: {DECISION}\nAssistant: Agreed, for 14 days.\n" in found.text
    assert {branch[40].id, branch[41].id} <= set(found.ids)


@pytest.mark.parametrize(
    ("said", "question"),
    [
        ("Rename it to parseConfigFile.", "why parse_config_file?"),
        ("刷新令牌保存在数据库里，有效期十四天。", "我们之前怎么保存刷新令牌？"),
        ("Мы храним токен в куки.", "Где токен?"),
        ("The authentication moved to a proxy.", "Where is the auth handled?"),
        ("We are migrating on Friday.", "When is the migration?"),
    ],
)
def test_a_turn_is_found_by_other_forms_of_its_words(said, question):
    assert said in recalled(branch_of([*chatter(100), said, *chatter(100)]), question).text


@pytest.mark.parametrize(
    "day",
    [
        "on 4 March 2025",
        "on March 4th",
        "on mar 4, 2025",
        "on 2025-03-04",
        "在2025年3月4日",
        "3月4日",
    ],
)
def test_a_date_in_the_question_brings_back_that_day(day):
    branch = branch_of(chatter(200))
    found = recalled(branch, f"What came up {day}?")
    assert sum(message.id in found.ids for message in branch[60:80]) > len(found.ids) / 2


def test_yesterday_counts_from_today():
    branch = branch_of(chatter(100), datetime.now() - timedelta(days=4))
    found = recalled(branch, "What did we do yesterday?")
    assert sum(message.id in found.ids for message in branch[60:80]) > len(found.ids) / 2


def test_the_first_question_can_be_asked_for():
    branch = branch_of(["Why is it slow?", *chatter(200)])
    assert branch[0].id in recalled(branch, "What was my first question?").ids


def test_a_guest_is_recalled_by_name():
    branch = branch_of(["Use tabs here.", "Fine."] * 6)
    authors = ["JoAnn"] * 3 + ["Sam Lee"] * 3
    branch[::2] = [replace(m, author=name) for m, name in zip(branch[::2], authors, strict=True)]
    for name in ("JoAnn", "Sam Lee"):
        assert f"{name}: " in recalled(branch, f"What did {name} think of tabs?", 32).text


def test_only_the_part_of_a_long_message_that_matters_is_quoted():
    filler = "\n\n".join(chatter(300))
    branch = branch_of(["Review it all.", f"{filler}\n\n{DECISION}\n\n{filler}"])
    found = recalled(branch, QUESTION)
    assert DECISION in found.text and "[…]" in found.text


def test_code_that_is_cut_keeps_its_fences():
    code = "\n".join(f"step_{n} = run({n})" for n in range(400))
    found = recalled(branch_of(["Show it.", f"```python\n{code}\n```"]), "What was step_200?", 400)
    assert "step_200 = run(200)" in found.text
    assert found.text.count("```") in (2, 4)


def test_an_attachment_is_recalled():
    branch = [Message("user", "See the log", attachments=(Attachment("a.log", "disk quota hit"),))]
    assert "disk quota hit" in recalled(branch, "What was the quota error?").text


def test_no_piece_of_a_private_key_is_quoted():
    body = base64.encodebytes(random.Random(0).randbytes(2400)).decode()
    kind = "RSA PRIVATE KEY"
    key = f"-----BEGIN {kind}-----\n{body}-----END {kind}-----"
    found = recalled(branch_of([f"The deploy key:\n{key}"]), "What was the deploy key?", 4000)
    assert "deploy key" in found.text and found.held_back
    assert not any(line[:20] in found.text for line in body.splitlines())


@pytest.mark.parametrize("status", ["failed", "stopped", "streaming"])
def test_an_unfinished_reply_is_not_recalled(status):
    branch = [Message("user", "Hello there"), Message("assistant", DECISION, status=status)]
    assert DECISION not in recalled(branch, QUESTION).text


def test_what_the_prompt_holds_already_is_not_recalled():
    branch = branch_of([*chatter(10), DECISION, *chatter(10)])
    recall = Recall()
    assert DECISION in recall.select(branch, 11, QUESTION, 500).text
    assert DECISION not in recall.select(branch, 10, QUESTION, 500).text
    assert DECISION not in recall.select(branch, 21, QUESTION, 500, {branch[10].id}).text


def test_another_branch_has_its_own_memory():
    trunk = branch_of(chatter(10))
    one, other = ([*trunk, *branch_of([text, "Done."])] for text in (DECISION, "No refresh token."))
    recall = Recall()
    for branch in (one, other, one):
        found = recall.select(branch, len(branch), QUESTION, 500)
        assert found == recalled(branch, QUESTION, 500)
        assert (DECISION in found.text) == (branch is one)


@pytest.mark.parametrize(
    "text",
    [
        *("yes, do it", "thanks", "Thanks, that works!", "ok go on", "why?", "make it shorter"),
        *("Can you explain that?", "the second one", "tell me more", "好的，继续", "👍", ""),
    ],
)
def test_a_short_follow_up_spends_nothing(text):
    branch = branch_of([text, "Yes, it works: the parser is shorter, thanks. 好的"] * 5)
    assert Recall().strength(branch, 10, text) == 0
    assert recalled(branch, text).tokens == 0


def test_strength_follows_how_much_the_question_needs_the_past():
    branch, recall = branch_of([DECISION, *chatter(30)]), Recall()
    plain = "Where is the refresh token?"
    assert (
        recall.strength(branch, 31, QUESTION)
        > recall.strength(branch, 31, plain)
        > recall.strength(branch, 31, plain, shown="def refresh_token(): ...")
        > recall.strength(branch, 31, "Write a haiku on autumn")
        == 0
    )


@pytest.mark.parametrize(
    "question",
    ["why is date.today() wrong?", "how does the remember me cookie work?", "where is the error?"],
)
def test_a_question_about_code_is_not_taken_for_one_about_the_past(question):
    branch = branch_of(["Error: it broke today.", "Remember the cookie."] * 30, datetime.now())
    shown = "# Remember me: a wrong date is an error.\ncookie.expires = date.today()"
    assert Recall().strength(branch, 60, question, shown) < 0.3


def test_a_paragraph_beyond_a_secret_is_quoted_though_masking_moved_it():
    token = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    filler = "\n".join(f"{line} {token}" for line in chatter(60))
    found = recalled(branch_of([f"{filler}\n\n{DECISION}\n\n{filler}"]), QUESTION, 200)
    assert DECISION in found.text and token[:12] not in found.text


@pytest.mark.parametrize(("extra", "found"), [(0, True), (20, False)])
def test_the_middle_of_a_huge_message_is_not_read(extra, found):
    side = "x " * ((MAX_RECALLED_CHARACTERS - 6 + extra) // 4)
    branch = branch_of([f"{side}zebra {side}"])
    assert ("zebra" in recalled(branch, "Which zebra?", 400).text) == found


PARTS = st.sampled_from(
    [*NOUNS, "\n", "\n\n", " ", "  ", "```", "?", ".", "密码", "<|endoftext|>", "Ann: ", "x" * 300]
)
TEXTS = st.lists(PARTS | st.text(max_size=5), max_size=20).map("".join)
TIMES = st.sampled_from(["", "soon", "0001-01-01T00:00:00+00:00", "2025-03-04T10:00:00+00:00"])
DATES = st.sampled_from(
    ["", "on 31 February 0000", "in 0000", "2025-13-45", "999 days ago", "ſep 3"]
)


@given(
    st.lists(st.tuples(TEXTS, TIMES), max_size=20), TEXTS, DATES, st.integers(-5, 600), st.data()
)
def test_any_block_is_counted_exactly_fits_and_ignores_how_the_index_grew(
    rows, asked, day, tokens, data
):
    branch = [Message(("user", "assistant")[n % 2], *row) for n, row in enumerate(rows)]
    question = f"what did we say of the parser {asked} {day}"
    earlier, before = (data.draw(st.integers(0, len(branch))) for _ in range(2))
    recall = Recall()
    assert 0 <= recall.strength(branch, earlier, f"{asked} {day}") <= 1
    found = recall.select(branch, before, question, tokens)
    assert found.tokens == count_tokens(found.text) <= max(tokens, 0)
    assert list(found.ids) == [m.id for m in branch[:before] if m.id in found.ids]
    assert found == Recall().select(branch, before, question, tokens)
