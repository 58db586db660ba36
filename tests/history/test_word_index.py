import pytest

from chatcore.history.database import Database
from chatcore.history.messages import Message
from chatcore.history.query import SearchWords
from chatcore.history.store import Store
from chatcore.history.word_index import RANKED_MATCHES, WordIndex


@pytest.fixture
def imported(tmp_path):
    """imported(*texts) is a word index with those messages still waiting."""
    database = Database(tmp_path / "chat.db")

    def make(*texts):
        store = Store(database, "repo")
        store.write(store.create(), [Message("user", text) for text in texts])
        return WordIndex(database, "repo"), lambda: len(database.query("SELECT 1 FROM unindexed"))

    yield make
    database.close()


@pytest.mark.parametrize(
    ("typed", "text"),
    [
        ("cafe ", "Le CAFÉ"),
        ("café ", "cafe"),
        ("getuser ", "get_user"),
        ("get_user ", "get the\u00a0user—get “user”"),
        ("validati", "validation"),
        ("retries ", "retrying"),
        ("sky ", "skies"),
        ("dying ", "died"),
        ("possible ", "a possibility"),
        ("時刻", "その時刻です"),
    ],
)
def test_a_search_finds_every_form_among_messages_that_wait(imported, typed, text):
    index, _ = imported("0", text)
    assert index.matches(SearchWords.parse(typed), "", 5) == [2]


def test_a_search_after_an_import_indexes_only_what_could_match(imported):
    index, waiting = imported("a zebra", *["a horse"] * 700)
    assert index.matches(SearchWords.parse("zebra"), "", 5) == [1]
    assert waiting() == 700


def test_a_common_word_is_indexed_only_as_far_back_as_it_is_ranked(imported):
    index, waiting = imported(*["a horse"] * (RANKED_MATCHES + 700))
    assert index.matches(SearchWords.parse("horse"), "", 1) == [RANKED_MATCHES + 700]
    assert waiting() == 700
