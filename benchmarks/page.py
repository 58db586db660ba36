"""The page in real Chromium, beside Open WebUI and a batched gr.ChatInterface.

    python -m benchmarks.page SOURCE [--open-webui PROGRAM] [--only PART ...] [--rounds 3]

SOURCE is a Python project's folder, which is copied into a new git repo. In each round, each
contender in turn is started, opened and asked three questions. docs/measurements.md has the rest.
"""

import argparse
import shutil
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import psutil
from playwright.sync_api import Browser, sync_playwright

from benchmarks.page_contenders import Chatcore, ChatInterface, Contender, OpenWebUI
from benchmarks.page_script import NEWEST, Model, Script, Turn
from benchmarks.turn import make_repo
from tests.support.browser import QUIET_FLAGS, chromium_path

PARTS = ("chatcore", "open-webui", "gradio", "chatcore-10k", "chatcore-steps", "long")
STEPS = 50
REPLY_TOKENS, SHORT_TOKENS, RATE = 2_000, 20, 200
LONG_TOKENS, LONG_RATE = 20_000, 1_000
NEW_WINDOW_SECONDS = 1.5
"""Chromium is busy with a new window's own controls for a while, which is no page's doing."""
TYPING_SECONDS = 2
AFTERMATH_SECONDS = 1
"""Work that a reply causes this soon after its end is counted as the reply's."""
PATIENCE_SECONDS = 180

MEASURES = {
    "first": ("Enter to first token painted", "ms", 1e3),
    "cold": ("The same, first question after the start", "ms", 1e3),
    "last": ("Last token sent to painted", "ms", 1e3),
    "open": ("Opening the chat, cold cache", "ms", 1e3),
    "browser": ("Browser main-thread time for a reply", "ms", 1e3),
    "server": ("Server CPU for a reply", "ms", 1e3),
    "start": ("Process start to usable page", "ms", 1e3),
    "memory": ("Idle memory", "MB", 1e-6),
    "code": ("Lines retrieved for a question", "", 1),
}
Samples = dict[str, list[float]]


@dataclass(frozen=True)
class Timing:
    """Of one reply, in seconds."""

    first: float
    lags: list[float]
    """From the sending of each mark to its painting."""
    browser: float
    server: float


def over_tree(process: psutil.Process, measure) -> float:
    total = 0.0
    for member in [process, *process.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            total += measure(member)
    return total


def server_cpu(process: psutil.Process) -> float:
    """With that of children that have ended."""
    return over_tree(process, lambda member: sum(member.cpu_times()[:4]))


class Tab:
    """A returning user's browser window, with an empty cache."""

    def __init__(self, browser: Browser, contender: Contender) -> None:
        self._contender = contender
        size = {"width": 1360, "height": 860}
        self.context = browser.new_context(viewport=size, storage_state=contender.signed_in)
        self.context.set_default_timeout(PATIENCE_SECONDS * 1000)
        self.context.add_init_script(f"window.usableSelector = {contender.usable!r}")
        self.context.add_init_script(path=Path(__file__).with_name("page_probe.js"))
        self.page = self.context.new_page()
        self._tools = self.context.new_cdp_session(self.page)
        self._tools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def time_of(self, name: str) -> float:
        return self.page.evaluate(f"() => timeOf({name!r}, {PATIENCE_SECONDS})")

    def visit(self, address: str, *awaited: str) -> float:
        """When the page was usable, and showed the awaited marks."""
        self.page.goto(address, wait_until="commit")
        return max(self.time_of(name) for name in ("usable", *awaited))

    def ask(self, turn: Turn, process: psutil.Process) -> Timing:
        self._contender.model.turn = turn
        self.page.locator(self._contender.composer).click()
        self.page.keyboard.insert_text(turn.question)
        self.page.wait_for_timeout(TYPING_SECONDS * 1000)
        browser, server = self._main_thread(), server_cpu(process)
        self.page.keyboard.press("Enter")
        painted = {mark: self.time_of(mark) for mark in turn.marks.values()}
        self.page.wait_for_timeout(AFTERMATH_SECONDS * 1000)
        return Timing(
            first=min(painted.values()) - self.time_of("enter"),
            lags=[painted[mark] - turn.sent[mark] for mark in painted],
            browser=self._main_thread() - browser,
            server=server_cpu(process) - server,
        )

    def _main_thread(self) -> float:
        metrics = self._tools.send("Performance.getMetrics")["metrics"]
        return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")


@contextmanager
def visiting(browser: Browser, contender: Contender, samples: Samples) -> Iterator[tuple]:
    """Start the contender and open its chat, timing both. Yields the tab and the process."""
    contender.reset()
    first_tab, tab = Tab(browser, contender), Tab(browser, contender)
    tab.page.wait_for_timeout(NEW_WINDOW_SECONDS * 1000)
    began = time.time()
    with contender.running() as process:
        samples["start"].append(first_tab.visit(contender.address) - began)
        first_tab.context.close()
        began = time.time()
        samples["open"].append(tab.visit(contender.chat_address, NEWEST) - began)
        yield tab, process
        tab.context.close()


def play_round(
    browser: Browser, contender: Contender, script: Script, questions: list[str], samples: Samples
) -> None:
    with visiting(browser, contender, samples) as (tab, process):
        lengths = zip(questions, (SHORT_TOKENS, REPLY_TOKENS, SHORT_TOKENS), strict=True)
        turns = [Turn(question, script.markdown(length), RATE) for question, length in lengths]
        turns[1] = replace(turns[1], calls=script.calls(contender.steps))
        cold, full, warm = [tab.ask(turn, process) for turn in turns]
        samples["memory"].append(over_tree(process, lambda member: member.memory_info().rss))
    samples["first"] += [cold.first, warm.first]
    samples["code"] += [script.retrieved_lines(turn.messages) for turn in turns]
    samples["cold"].append(cold.first)
    samples["last"].append(full.lags[-1])
    samples["browser"].append(full.browser)
    samples["server"].append(full.server)


def print_comparison(results: dict[str, Samples]) -> None:
    """Medians, each with its ratio to the first column."""
    print(f"\n| Measure | {' | '.join(results)} |\n|---|{'---|' * len(results)}")
    for key, (label, unit, scale) in MEASURES.items():
        first, *others = (statistics.median(each[key]) * scale for each in results.values())
        cells = [f"{first:,.0f} {unit}"]
        cells += [f"{v:,.0f} {unit}" + (f" ({v / first:.1f}x)" if unit else "") for v in others]
        print(f"| {label} | {' | '.join(cell.strip() for cell in cells)} |", flush=True)


def print_long_replies(browser: Browser, contender: Contender, script: Script) -> None:
    print(f"\n| {LONG_TOKENS:,} tokens at {LONG_RATE:,} a second | Median lag | Worst lag", end="")
    print(" | Last token's lag | Browser | Server |\n|---|---|---|---|---|---|")
    with visiting(browser, contender, defaultdict(list)) as (tab, process):
        for kind in ("list", "table", "code"):
            turn = Turn(script.question(), script.one_block(kind, LONG_TOKENS), LONG_RATE)
            timing = tab.ask(turn, process)
            lags = statistics.median(timing.lags), max(timing.lags), timing.lags[-1]
            cells = (f"{value * 1000:,.0f} ms" for value in (*lags, timing.browser, timing.server))
            print(f"| One {kind} | {' | '.join(cells)} |", flush=True)


def seeded(args: argparse.Namespace, folder: Path, script: Script) -> dict[str, Contender]:
    model, chat, repo = Model(), script.chat(10_000), folder / "repo"
    stepped = Turn(script.question(), ["Done. ", NEWEST], RATE, script.calls(STEPS))
    kinds = {
        "chatcore": ("Chatcore", 1_000, Chatcore, repo),
        "open-webui": ("Open WebUI", 1_000, OpenWebUI, args.open_webui),
        "gradio": ("gr.ChatInterface", 200, ChatInterface),
        "chatcore-10k": ("Chatcore", 10_000, Chatcore, repo),
        "chatcore-steps": (f"Chatcore, {STEPS} steps", 1_000, Chatcore, repo, stepped),
    }
    contenders = {}
    for part, (name, length, kind, *more) in kinds.items():
        if part in args.only or (part == "chatcore" and "long" in args.only):
            contenders[part] = kind(f"{name}, {length:,}", folder / part, model, *more)
            contenders[part].seed(chat[-length:])
    return contenders


def compare(browser: Browser, contenders: list[Contender], script: Script, rounds: int) -> None:
    results: dict[str, Samples] = {each.name: defaultdict(list) for each in contenders}
    for _ in range(rounds):
        questions = [script.question() for _ in range(3)]
        for contender in contenders:
            play_round(browser, contender, script, questions, results[contender.name])
    for name, samples in results.items():
        for key, (_, _, scale) in MEASURES.items():
            print(f"{name}: {key}", *(round(v * scale) for v in samples[key]), file=sys.stderr)
    print_comparison(results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("source", type=Path)
    parser.add_argument("--open-webui", metavar="PROGRAM", default=shutil.which("open-webui"))
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    if "open-webui" in args.only and not args.open_webui:
        parser.error("give --open-webui PROGRAM, or leave it out with --only")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        repo = Path(folder, "repo")
        print(f"{args.source.name}: {make_repo(args.source, repo):,} files", flush=True)
        script = Script(repo)
        contenders = seeded(args, Path(folder), script)
        browser = driver.chromium.launch(executable_path=chromium_path(), args=QUIET_FLAGS)
        if compared := [each for part, each in contenders.items() if part in args.only]:
            compare(browser, compared, script, args.rounds)
        if "long" in args.only:
            print_long_replies(browser, contenders["chatcore"], script)


if __name__ == "__main__":
    main()
