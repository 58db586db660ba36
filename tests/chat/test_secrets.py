import json

import pytest

from chatcore.chat.events import Notice
from chatcore.commands import submit
from chatcore.history.messages import Attachment
from tests.support.chats import ask, of_type, sent_text
from tests.support.secrets import AWS_KEY, GITHUB_TOKEN


def told(events):
    return [notice.text for notice in of_type(events, Notice) if "Masked" in notice.text]


def test_each_question_with_a_secret_is_told_and_no_other(make_core):
    session = make_core().new()
    questions = [f"Is {AWS_KEY} right?", f"Or {AWS_KEY}?", "Thanks"]
    notices = [told(ask(session, text)[1]) for text in questions]
    assert "in your message:1" in notices[0][0]
    assert notices[1:] == [notices[0], []]


def test_unmask_covers_the_gathered_code_that_the_notice_named(make_core, repo, server):
    repo.commit({"deploy.py": f'def upload_bundle():\n    return connect("{AWS_KEY}")\n'})
    session = make_core(repo.root).new()
    notices = told(ask(session, "What does upload_bundle do?")[1])
    submit(session, "/unmask").turn.future.result(20)
    ask(session, "And what does upload_bundle return?")

    assert "deploy.py:2" in notices[0] and "/unmask" in notices[0]
    assert [AWS_KEY in sent_text(request) for request in server.requests] == [False, True, False]


@pytest.mark.parametrize("padding", [50, 90])
def test_a_cut_never_lets_half_a_secret_out(make_core, server, tmp_path, padding):
    system = {"role": "system", "content": "word " * padding + GITHUB_TOKEN + " word" * 200}
    file = {"format": "chatcore", "version": 1, "messages": [system]}
    (tmp_path / "old.json").write_text(json.dumps(file))
    session = submit(make_core(max_tokens=400).new(), f"/load {tmp_path / 'old.json'}").session
    ask(session, "Hello")
    assert "word word" in sent_text(server.requests[0])
    assert GITHUB_TOKEN[:8] not in sent_text(server.requests[0])


def test_no_road_through_a_long_chat_carries_a_secret(make_core, server):
    session = make_core(max_tokens=1500).new()
    server.default = f"The deploy key is {AWS_KEY}. " + "More words. " * 60
    attached = [Attachment(f"{AWS_KEY}.txt", GITHUB_TOKEN)]
    ask(session, f"Remember the deploy key {AWS_KEY}", attachments=attached)
    submit(session, "/pin 1")
    for number in range(20):
        ask(session, f"Other matter {number}")
    submit(session, f"/summary We chose {GITHUB_TOKEN}")
    reply, _ = ask(session, "What did we say earlier about the deploy key?")

    sent = json.dumps(server.requests)
    assert reply.recalled and "running summary" in sent
    assert AWS_KEY not in sent and GITHUB_TOKEN not in sent
