import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from chatcore.errors import MessageTooLong
from chatcore.history.messages import Attachment, Message, Summary
from chatcore.history.tree import Branch
from chatcore.prompt.assemble import assemble
from chatcore.prompt.blocks import Block, as_messages, call_text, size
from chatcore.prompt.budget import Budget
from chatcore.prompt.compaction import within_turn
from chatcore.prompt.draft import Draft, Setup
from chatcore.prompt.passages import Passage
from chatcore.prompt.recall import Recall
from chatcore.prompt.unasked import Code, leading
from chatcore.providers.protocol import Tool, ToolCall
from chatcore.tokens import MESSAGE_OVERHEAD, count_tokens
from chatcore.workspace.files import Workspace
from chatcore.workspace.snippets import snippet_of

DECISION = "Let's keep the refresh token in an httpOnly cookie."
LOOKING_BACK = "What did we decide about the refresh token?"
ANSWER = "The parser hands each line to the router, which picks a worker for it.\n\n"
SETUPS = [Setup("Be brief. Use tools.", (Tool("read", "Reads.", {}),)), Setup("Be brief.")]


@pytest.fixture
def files(repo):
    sources = {f"f{n}.py": "def parse(line):\n    return line\n" * n for n in (1, 30, 900)}
    workspace = Workspace(repo.write(sources).root)
    return [workspace.read(name) for name in sources]


def no_code(found, asked, held):
    return Code()


def code_from(file):
    """Takes all the room that it is offered, as a broad question does."""
    parts = [snippet_of(file, at, at + 37, reason="matches") for at in range(1, 1800, 40)]
    return lambda found, asked, held: Code(found=leading(parts, found))


def exchanges(count, answer=ANSWER * 8):
    pairs = ((Message("user", f"Step {n}?"), Message("assistant", answer)) for n in range(count))
    return [message for pair in pairs for message in pair]


def draft_of(messages, question, tokens=4000, **fields):
    asked, branch = Message("user", question), Branch.of(messages)
    return Draft(asked, branch, Budget(tokens, 50), SETUPS[1:], **fields)


def next_draft(draft, ledger, reply, question):
    messages = [*draft.branch.messages, draft.question, reply]
    branch = Branch.of(messages)
    return replace(draft, question=question, branch=branch, earlier=ledger, earlier_reply=reply.id)


def decided_long_ago():
    return [Message("user", DECISION), Message("assistant", "Agreed."), *exchanges(250)]


def test_a_question_about_the_past_gets_it_beside_the_code(files):
    messages = decided_long_ago()
    prompt = assemble(draft_of(messages, LOOKING_BACK), code_from(files[-1]), Recall())
    assert DECISION in prompt.messages[-1]["content"]
    assert messages[0].id in prompt.recalled
    assert prompt.parts.files > 1200 and prompt.parts.recall > 0


def test_a_question_about_the_code_spends_little_on_recall_and_a_follow_up_nothing(files):
    def spent(question):
        draft = draft_of(decided_long_ago(), question)
        return assemble(draft, code_from(files[-1]), Recall()).parts.recall

    assert spent("What did you say about the parser?") > 3 * spent("How does parse read a line?")
    assert spent("yes, do it") == 0


def test_the_middle_of_a_shortened_message_in_the_window_is_recalled():
    long_reply = Message("assistant", f"{ANSWER * 150}{DECISION}\n\n{ANSWER * 150}")
    messages = [Message("user", "Review it."), long_reply, *exchanges(2)]
    prompt = assemble(draft_of(messages, LOOKING_BACK), no_code, Recall())
    assert prompt.left_out == 0 and "tokens cut" in prompt.messages[2]["content"]
    assert DECISION in prompt.messages[-1]["content"]
    assert prompt.recalled[-1] == long_reply.id


def test_between_trims_a_prompt_only_grows_though_summaries_arrive(files):
    draft, gather, recall = draft_of(exchanges(30), "Go on"), code_from(files[-1]), Recall()
    draft = replace(draft, summary=Summary("At first.", draft.branch.messages[0].id))
    previous, trims = assemble(draft, gather, recall), 0
    for turn in range(30):
        reply, summary = (
            Message("assistant", ANSWER * 8),
            replace(draft.summary, text=f"At {turn}."),
        )
        draft = next_draft(draft, previous.ledger, reply, Message("user", "Go on"))
        prompt = assemble(replace(draft, summary=summary), gather, recall)
        if prompt.trim_notice:
            trims += 1
            assert summary.text in prompt.messages[0]["content"]
        else:
            assert prompt.messages[:-2] == previous.messages
        previous = prompt
    assert 1 <= trims <= 8


@pytest.mark.parametrize("tokens", [20_000, 150_000])
def test_what_nobody_asked_for_stays_small_at_any_budget(files, tokens):
    draft = draft_of(decided_long_ago(), "What did you say about the parser?", tokens)
    parts = assemble(draft, code_from(files[-1]), Recall()).parts
    assert parts.recall > 1000 and 6000 < parts.files + parts.recall <= 7010


def test_a_summary_of_another_branch_is_not_sent():
    draft = draft_of(exchanges(2), "Go on", summary=Summary("Elsewhere.", "no such message"))
    assert assemble(draft, no_code, Recall()).parts.summary == 0


def test_a_slow_model_is_given_only_what_it_reads_in_time(files):
    draft = draft_of([], "How does parse work?")
    slow = replace(draft, budget=replace(draft.budget, quick_tokens=800))
    sizes = [assemble(d, code_from(files[-1]), Recall()).parts.files for d in (slow, draft)]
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


def check(blocks, draft):
    sent = as_messages(blocks)
    texts = [" ".join([m["content"], *map(call_text, m.get("tool_calls", ()))]) for m in sent]
    counted = sum(count_tokens(text) + MESSAGE_OVERHEAD for text in texts)
    assert counted <= size(blocks) <= draft.budget.tokens
    assert sent[0]["role"] == "system" and sent[0]["content"].startswith("Be brief.")
    assert all(text.strip() for text in texts)
    open_calls, expected = [], ("user",)
    for message in sent[1:]:
        assert message["role"] in expected
        if message["role"] == "tool":
            assert message["answers"].id == open_calls.pop(0)
        open_calls += [call.id for call in message.get("tool_calls", ())]
        after = ("user",) if message["role"] == "assistant" else ("assistant",)
        expected = ("tool",) if open_calls else after
    assert expected == ("assistant",)
    asked = [message["content"] for message in sent if message["role"] == "user"]
    assert asked[-1].endswith(draft.question.content)
    assert len(asked) <= max(draft.budget.max_messages // 2 + 1, 2)


def step_of(number, exchange, argument, results):
    calls = tuple(ToolCall(f"{number}.{n}", "read", {"a": argument}) for n in range(len(results)))
    yield Block.of("assistant", "step", Passage(), exchange=exchange, calls=calls, echo="signed")
    for call, text in zip(calls, results, strict=True):
        fields = {"exchange": exchange, "answers": call, "label": "Read"}
        yield Block.of("tool", "result", Passage.plain(f"Result {text}"), **fields)


TURNS = st.fixed_dictionaries(
    {
        "question": st.sampled_from([LOOKING_BACK, "yes"]) | TEXTS.filter(str.strip),
        "attachments": ATTACHMENTS,
        "budget": st.none() | BUDGETS,
        "summary": TEXTS,
        "steps": st.lists(st.tuples(TEXTS, st.lists(TEXTS, min_size=1, max_size=3)), max_size=4),
        "is_stopped_in_a_call": st.booleans(),
        "reply": MESSAGES.map(lambda message: replace(message, role="assistant")),
    }
)


def test_any_prompt_fits_has_paired_roles_and_answers_every_call(files):
    @settings(max_examples=120, phases=[Phase.generate])
    @given(
        history=st.lists(MESSAGES, max_size=8),
        padding=st.sampled_from([0, 0, 3, 40]),
        pinned=st.lists(st.sampled_from(files), max_size=3, unique=True),
        gather=st.sampled_from([no_code, code_from(files[-1])]),
        budget=BUDGETS,
        turns=st.lists(TURNS, min_size=1, max_size=4),
    )
    def holds(history, padding, pinned, gather, budget, turns):
        messages, recall = [*exchanges(padding, ANSWER), *history], Recall()
        draft = replace(draft_of(messages, ""), budget=budget, setups=SETUPS, pinned_files=pinned)
        draft = replace(draft, situation="Today.", read={f.path: f for f in files}.get)
        for turn in turns:
            draft = replace(
                draft,
                question=Message("user", turn["question"], attachments=turn["attachments"]),
                budget=turn["budget"] or draft.budget,
                summary=Summary(turn["summary"], messages[0].id) if messages else None,
            )
            try:
                prompt = assemble(draft, gather, recall)
            except MessageTooLong:
                assert count_tokens(turn["question"]) + 20 > draft.budget.tokens
                continue
            check(blocks := prompt.ledger.blocks, draft)
            for number, step in enumerate(turn["steps"] if draft.budget.tokens > 1500 else []):
                if prompt.tools:
                    blocks = [*blocks, *step_of(number, draft.question.id, *step)]
                if size(blocks) > draft.budget.tokens:
                    blocks = within_turn(blocks, draft.budget.tokens)
                    assert not any(block.echo for block in blocks)
                check(blocks, draft)
            if turn["is_stopped_in_a_call"] and blocks[-1].role == "tool":
                blocks = blocks[:-1]
            ledger = replace(prompt.ledger, blocks=tuple(blocks))
            draft = next_draft(draft, ledger, turn["reply"], draft.question)

    holds()
