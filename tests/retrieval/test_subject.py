import pytest
from hypothesis import given
from hypothesis import strategies as st

from chatcore.history.messages import Source
from chatcore.retrieval.gather import FOLLOW_UP_TOKENS
from chatcore.retrieval.subject import moved
from tests.support.retrieving import SHOP, paths_of, text_of

FIRST = "explain the session cookie"


@pytest.mark.parametrize(
    "message",
    [
        "now add a test for it",
        "why?",
        "yes",
        "Can you give an example?",
        "is the cookie httponly?",
        "why not use a mutex?",
        "what does save_session return?",
        "explain in plain English",
        "what are the pros and cons?",
        "sorry, what?",
        "does it expire?",
        "¿y por qué?",
    ],
)
def test_a_follow_up_sees_the_same_code(ask_shop, message):
    first = ask_shop(FIRST)
    second = ask_shop(message, after=first, earlier=FIRST)
    assert second.subject == first.subject
    assert sum(snippet.tokens for snippet in second.extra) <= FOLLOW_UP_TOKENS


def test_a_plain_word_means_the_subjects_own_definition(shop, ask_shop):
    shop.commit({"a.py": "def read():\n    return 1\n", "read.py": "def read():\n    read()\n"})
    first = ask_shop("explain a.py")
    assert ask_shop("What does read do?", after=first).subject == first.subject


def test_a_plain_word_that_the_subject_only_uses_keeps_it(shop, ask_shop):
    other = "def match(text):\n    return match(text)\n"
    shop.commit({"a.py": "def load():\n    return pattern.match(1)\n", "b.py": other})
    first = ask_shop("explain a.py")
    assert ask_shop("When is match called?", after=first).subject == first.subject


def test_a_runner_up_in_the_subject_does_not_hold_a_new_question(shop, ask_shop):
    filler = "    step()\n" * 200
    admin = f"def wipe():\n    session.cookie = 0\n{filler}\ndef refund_order():\n    pass\n"
    shop.commit({"shop/admin.py": admin})
    first = ask_shop(FIRST)
    assert "shop/admin.py" in [snippet.path for snippet in first.subject]
    second = ask_shop("how are orders refunded?", after=first, earlier=FIRST)
    assert "refund_order" in second.subject[0].text


def test_fix_it_sees_all_of_the_file_that_was_just_named(shop, ask_shop):
    shop.commit({"big.py": "".join(f"def step{n}():\n    return {n}\n\n" for n in range(380))})
    first = ask_shop("explain big.py")
    second = ask_shop("ok, fix it", after=first, earlier="explain big.py")
    assert first.extra
    assert (second.subject, second.extra) == (first.subject, first.extra)


@pytest.mark.parametrize(
    ("message", "stays"),
    [("compare it with invoices.py", True), ("read invoices.py, fix it", False)],
)
def test_a_named_file_joins_the_subject_only_after_a_pronoun(ask_shop, message, stays):
    first = ask_shop(FIRST)
    second = ask_shop(message, after=first, earlier=FIRST)
    assert (second.subject == first.subject) == stays
    assert paths_of(second)[0] == "billing/invoices.py"


def test_a_follow_up_sees_the_file_that_was_just_made(shop, ask_shop):
    first = ask_shop(FIRST)
    shop.write({"shop/expiry.py": "def expired():\n    return False\n"})
    second = ask_shop("add a docstring", after=first, earlier=FIRST)
    assert second.subject == first.subject
    assert [snippet.path for snippet in second.extra] == ["shop/expiry.py"]


def test_a_follow_up_sees_the_lines_of_the_last_two_edits(shop, ask_shop):
    steps = "".join(f"def step{n}():\n    return {n}\n\n" for n in range(900))
    shop.commit({"big.py": steps})
    first = ask_shop(FIRST)
    shop.write({"big.py": steps.replace("return 700", "return quokka"), "new.py": "wombat = 1\n"})
    second = ask_shop("also ignore spaces around the price", after=first, earlier=FIRST)
    assert second.subject == first.subject
    assert "return quokka" in text_of(second)
    assert "wombat" in text_of(second)


def test_an_instruction_on_a_new_subject_still_sees_the_last_edit(shop, ask_shop):
    first = ask_shop(FIRST)
    shop.write({"new.py": "wombat = 1\n"})
    assert "wombat" in text_of(ask_shop("round the tax of invoices", after=first))
    assert "wombat" not in text_of(ask_shop("how is the tax of invoices rounded?", after=first))


def test_a_follow_up_adds_only_what_is_missing(ask_shop):
    first = ask_shop(FIRST, subject_tokens=95)
    second = ask_shop("now add a test for it", after=first, earlier=FIRST)
    assert second.subject == first.subject
    assert [snippet.path for snippet in second.extra] == ["tests/test_sessions.py"]


@pytest.mark.parametrize(
    "message",
    [
        "how is tax added to invoices?",
        "explain invoices.py",
        "how does an invoice total tax and add it?",
        "does it support tax on invoices?",
        "is it possible to total an invoice?",
        "как работает invoice?",
    ],
)
def test_a_new_subject_replaces_the_old(ask_shop, message):
    second = ask_shop(message, after=ask_shop(FIRST), earlier=FIRST)
    assert [snippet.path for snippet in second.subject] == ["billing/invoices.py"]


@pytest.mark.parametrize(
    "message", ["thanks", "what is a monad?", "why do cats purr?", "how does quicksort work?"]
)
def test_an_aside_gets_no_code_even_in_a_subject(ask_shop, message):
    assert ask_shop(message, after=ask_shop(FIRST), earlier=FIRST).ranked == ()


def test_the_subject_follows_its_lines_through_an_edit(shop, ask_shop):
    first = ask_shop(FIRST)
    edited = "# header\n" * 30 + SHOP["shop/sessions.py"].replace("True", "False")
    shop.write({"shop/sessions.py": edited})
    snippet = ask_shop("is it right now?", after=first).ranked[0]
    assert snippet.text == first.ranked[0].text.replace("True", "False")
    assert snippet.start == first.ranked[0].start + 30


def test_a_subject_survives_a_restart_and_loses_deleted_files(shop, ask_shop, asker):
    first = ask_shop(FIRST)
    (shop.root / "docs/cookies.md").unlink()
    kept = tuple(snippet for snippet in first.subject if snippet.path != "docs/cookies.md")
    assert asker(shop.root)("why?", after=first).subject == kept != first.subject


def test_a_log_stays_for_the_owner_and_shows_its_new_end(shop, ask_shop):
    shop.write({"error.log": "first\n"})
    first = ask_shop("what's in error.log?")
    shop.write({"error.log": "first\nsecond\n"})
    assert text_of(ask_shop("and now?", after=first)) == "first\nsecond"
    assert "error.log" not in paths_of(ask_shop("and now?", after=first, by_owner=False))


def test_a_subject_from_a_loaded_file_unlocks_nothing(shop, ask_shop):
    shop.write({"error.log": "private\n"})
    (shop.root.parent / "outside.txt").write_text("private\n")
    subject = Source("error.log", 1, 1), Source("../outside.txt", 1, 1), Source("README.md", 9, -4)
    assert "private" not in text_of(ask_shop("why?", subject=subject))


def test_a_follow_up_to_a_review_sees_the_diff_as_it_is_now(shop, ask_shop):
    shop.write({"shop/views.py": "first = 1\n"})
    review = ask_shop("review my changes")
    shop.write({"shop/views.py": "second = 1\n"})
    assert "+second = 1" in text_of(ask_shop("is it better?", after=review))


def test_a_follow_up_to_the_overview_keeps_the_layout(ask_shop):
    first = ask_shop("give me an overview of this repo")
    assert ask_shop("tell me more", after=first).subject == first.subject


@given(st.integers(1, 20), st.integers(0, 10), st.integers(0, 9), st.integers(0, 9))
def test_lines_are_found_again_after_lines_are_put_around_them(start, length, before, after):
    old = [f"line {n}" for n in range(30)]
    new = ["above"] * before + old + ["below"] * after
    assert moved((start, start + length), old, new) == (start + before, start + length + before)
