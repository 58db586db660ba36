import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from chatcore.errors import MessageTooLong
from chatcore.history.messages import Attachment, Message, Summary
from chatcore.history.tree import Branch
from chatcore.prompt.assemble import assemble
from chatcore.prompt.budget import Budget
from chatcore.prompt.essentials import Draft
from chatcore.prompt.recall import Recall
from chatcore.retrieval import Gathered
from chatcore.tokens import MESSAGE_OVERHEAD, count_tokens
from chatcore.workspace.files import Workspace
from chatcore.workspace.snippets import snippet_of

DECISION = "Let's keep the refresh token in an httpOnly cookie."
LOOKING_BACK = "What did we decide about the refresh token?"
ANSWER = "The parser hands each line to the router, which picks a worker for it.\n\n"


@pytest.fixture
def files(repo):
    sources = {f"f{n}.py": "def parse(line):\n    return line\n" * n for n in (1, 30, 600)}
    workspace = Workspace(repo.write(sources).root)
    return [workspace.read(name) for name in sources]


def no_code(subject, extra, named):
    return None


def code_from(file):
    """Takes all the room that it is offered, as a broad question does."""

    def gather(subject, extra, named):
        first = snippet_of(file, 1, 600, reason="matches", max_tokens=subject)
        second = snippet_of(file, 601, reason="matches", max_tokens=extra)
        return Gathered((first,), (second,), (first, second))

    return gather


def exchanges(count, answer=ANSWER * 8):
    pairs = ((Message("user", f"Step {n}?"), Message("assistant", answer)) for n in range(count))
    return [message for pair in pairs for message in pair]


def draft_of(messages, question, tokens=4000, **fields):
    budget = Budget(tokens, 50)
    return Draft(Message("user", question), Branch.of(messages), budget, "Be brief.", **fields)


def decided_long_ago():
    return [Message("user", DECISION), Message("assistant", "Agreed."), *exchanges(250)]


def test_a_question_about_the_past_gets_it_beside_the_code(files):
    messages = decided_long_ago()
    prompt = assemble(draft_of(messages, LOOKING_BACK), code_from(files[-1]), Recall())
    assert DECISION in prompt.messages[-1]["content"]
    assert messages[0].id in prompt.recalled
    assert prompt.parts.files > 1500 and prompt.parts.recall > 0


def test_a_question_about_the_code_spends_little_on_recall_and_a_follow_up_nothing(files):
    def spent(question):
        draft = draft_of(decided_long_ago(), question)
        return assemble(draft, code_from(files[-1]), Recall()).parts.recall

    assert (
        spent("What did you say about the parser?") > 3 * spent("How does parse read a line?") > 0
    )
    assert spent("yes, do it") == 0


def test_the_middle_of_a_shortened_message_in_the_window_is_recalled():
    long_reply = Message("assistant", f"{ANSWER * 150}{DECISION}\n\n{ANSWER * 150}")
    messages = [Message("user", "Review it."), long_reply, *exchanges(2)]
    prompt = assemble(draft_of(messages, LOOKING_BACK), no_code, Recall())
    assert prompt.left_out == 0 and "tokens cut" in prompt.messages[2]["content"]
    assert DECISION in prompt.messages[-1]["content"]
    assert prompt.recalled[-1] == long_reply.id


def test_between_trims_a_prompt_starts_as_the_last_one_did_though_summaries_arrive(files):
    messages, recall, trims = exchanges(30), Recall(), 0
    previous = assemble(draft_of(messages, "Go on"), code_from(files[-1]), recall)
    for turn in range(30):
        messages += exchanges(1)
        summary = Summary(f"As of turn {turn}.", messages[0].id)
        draft = draft_of(messages, "Go on", window=previous.window, summary=summary)
        prompt = assemble(draft, code_from(files[-1]), recall)
        if prompt.trim_notice or turn == 0:
            trims += 1
            assert summary.text in prompt.messages[0]["content"]
        else:
            assert prompt.messages[:-3] == previous.messages[:-1]
        previous = prompt
    assert 2 <= trims <= 8


def test_a_summary_of_another_branch_is_not_sent():
    draft = draft_of(exchanges(2), "Go on", summary=Summary("Elsewhere.", "no such message"))
    assert assemble(draft, no_code, Recall()).parts.summary == 0


def test_a_slow_model_is_given_only_what_it_reads_in_time(files):
    draft = draft_of(exchanges(1), "How does parse work?")
    slow = replace(draft, budget=replace(draft.budget, quick_tokens=800))
    sizes = [assemble(d, code_from(files[-1]), Recall()).tokens for d in (slow, draft)]
    assert sizes[0] <= 800 and sizes[1] > 3000


PARTS = st.sampled_from([ANSWER, "refresh token ", "\n", "```", "密码", "<|endoftext|>", "7", " "])
TEXTS = st.builds(
    lambda part, times, rest: part * times + rest,
    PARTS,
    st.sampled_from([0, 1, 1, 5, 60]),
    st.text(max_size=8),
)
ATTACHMENTS = st.lists(st.builds(Attachment, st.just("a.log"), TEXTS), max_size=1).map(tuple)
MESSAGES = st.builds(
    Message,
    st.sampled_from(["user", "assistant"] * 4 + ["system"]),
    TEXTS,
    status=st.sampled_from(["done"] * 6 + ["failed", "stopped", "cut", "streaming"]),
    pinned=st.sampled_from([False] * 8 + [True]),
    attachments=ATTACHMENTS,
)
BUDGETS = st.builds(
    Budget,
    st.integers(1, 300) | st.integers(300, 4000),
    st.integers(1, 50),
    ratio=st.sampled_from([1.0, 1.0, 1.37]),
    quick_tokens=st.none() | st.integers(1, 2000),
)


def check(prompt, draft):
    sent = prompt.messages
    size = sum(count_tokens(message["content"]) + MESSAGE_OVERHEAD for message in sent)
    assert draft.budget.corrected(size) <= prompt.tokens <= draft.budget.limit
    assert sent[0]["role"] == "system" and sent[0]["content"].startswith(draft.instructions)
    assert [m["role"] for m in sent[1:]] == ["user", "assistant"] * (len(sent) // 2 - 1) + ["user"]
    assert all(message["content"].strip() for message in sent)
    assert sent[-1]["content"].endswith(draft.question.content)
    assert len(sent) - 1 <= max(draft.budget.max_messages, 3)


def test_any_prompt_fits_starts_with_the_system_has_whole_pairs_and_ends_with_the_question(files):
    @settings(max_examples=250)
    @given(
        history=st.lists(MESSAGES, max_size=12),
        padding=st.sampled_from([0, 0, 3, 40]),
        question=st.sampled_from([LOOKING_BACK, "yes"]) | TEXTS.filter(str.strip),
        attachments=ATTACHMENTS,
        pinned=st.lists(st.sampled_from(files), max_size=3),
        gather=st.sampled_from([no_code, code_from(files[-1])]),
        budgets=st.lists(BUDGETS, min_size=1, max_size=3),
        summaries=st.lists(TEXTS, min_size=3, max_size=3),
        reserved=st.sampled_from([0, 0, 300]),
    )
    def holds(
        history, padding, question, attachments, pinned, gather, budgets, summaries, reserved
    ):
        messages, recall = [*exchanges(padding, ANSWER), *history], Recall()
        asked = Message("user", question, attachments=attachments)
        draft = Draft(asked, Branch.of(messages), budgets[0], "Be brief.", "Cite lines.")
        # Each prompt starts from the window that the one before left, under other limits.
        for budget, text in zip(budgets, summaries, strict=False):
            summary = Summary(text, messages[0].id) if messages else None
            draft = replace(draft, budget=budget, files=pinned, summary=summary, reserved=reserved)
            try:
                prompt = assemble(draft, gather, recall)
            except MessageTooLong:
                assert count_tokens(question) + 20 > budget.tokens
                continue
            check(prompt, draft)
            draft = replace(draft, window=prompt.window)

    holds()
