import weakref

from chatcore.history.messages import Attachment
from chatcore.prompt.passages import attachment_passage
from tests.support.secrets import AWS_KEY


def test_a_big_attachment_is_masked_once_and_forgotten_with_its_message():
    attachment = Attachment("build.log", "step done\n" * 10_000 + AWS_KEY)
    passage = weakref.ref(attachment_passage(attachment))
    assert attachment_passage(attachment) is passage()
    assert AWS_KEY not in passage().text
    del attachment
    assert passage() is None
