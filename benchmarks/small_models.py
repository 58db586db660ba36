"""Small models: how many small tasks on real code come out right, beside aider?

    python -m benchmarks.small_models RESULTS --model FILE.gguf [--model ...] [--aider PROGRAM]
    python -m benchmarks.small_models RESULTS            print what has been run so far
    python -m benchmarks.small_models --verify           check the checks, with no model

Both tools get the same words, which name the file, and the same llama.cpp server at temperature 0.
aider also gets the file on its command line. Each result is appended to RESULTS as it comes, and
a second run goes on where the first stopped. The checks run code that the model wrote, so use a
machine where that can do no harm.
"""

import argparse
import json
import multiprocessing
import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

import httpx

from benchmarks.edits import release
from chatcore.providers.embedded import engine

TASKS = Path(__file__).with_name("data") / "small_tasks.toml"
WINDOW, REPLY_TOKENS = 8_192, 1_500
TASKS_A_LOAD = 6
"""Models take turns, so that a run which is cut short has results for each."""

PYTHON_CHECK = """
import importlib, sys
def raises(error, function, *arguments):
    try:
        function(*arguments)
    except error:
        return True
m = importlib.import_module(sys.argv[1].removesuffix(".py").replace("/", "."))
"""
NODE_CHECK = """
import assert from "node:assert";
import fs from "node:fs";
const source = fs.readFileSync(process.argv[1], "utf8");
// A module whose dependencies are not installed is checked through its source.
const m = await import("./" + process.argv[1]).then((module) => module.default, () => null);
"""


@dataclass(frozen=True)
class Task:
    id: str
    package: str
    file: str
    ask: str
    check: str = ""
    answer: str = ""
    old: str = ""
    new: str = ""
    tuning: bool = False

    @property
    def kind(self) -> str:
        return "question" if self.answer else "edit"

    @property
    def words(self) -> str:
        return f"In {self.file}: {self.ask}"


class NotRun(Exception):
    """The tool could not get an answer from the server, which says nothing about either."""


def git(repo: Path, *words: str) -> str:
    who = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com"]
    return subprocess.check_output(["git", *who, *words], cwd=repo, text=True)


@contextmanager
def checkout(task: Task, packages: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        repo = Path(scratch) / "repo"
        source = release(*task.package.split(":"), packages)
        shutil.copytree(source, repo, ignore=shutil.ignore_patterns("dist", "*.dist-info"))
        for words in (("init", "-q"), ("add", "-A"), ("commit", "-qm", "Start")):
            git(repo, *words)
        yield repo


def passes(task: Task, repo: Path, reply: str) -> bool:
    if task.answer:
        return bool(re.search(task.answer, reply)) and not git(repo, "diff", "--name-only")
    python = [sys.executable, "-B", "-c", PYTHON_CHECK + task.check]
    node = ["node", "--input-type=module", "-e", NODE_CHECK + task.check]
    command = [*(python if task.file.endswith(".py") else node), task.file]
    with suppress(subprocess.TimeoutExpired):
        return subprocess.run(command, cwd=repo, capture_output=True, timeout=300).returncode == 0
    return False


def run(command: list[str], repo: Path, url: str, **variables: str) -> str:
    """With a home of its own, no keys, and no address but the server's."""
    kept = {name: os.environ[name] for name in ("PATH", "LANG") if name in os.environ}
    addresses = dict.fromkeys(("OLLAMA_HOST", "HTTP_PROXY", "HTTPS_PROXY"), url)
    own = {"HOME": str(repo.parent), "NO_PROXY": "127.0.0.1", "HF_HUB_OFFLINE": "1"}
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True}
    environment = kept | addresses | own | variables
    return subprocess.run(command, cwd=repo, env=environment, **options).stdout


def chatcore(task: Task, repo: Path, url: str, _: str) -> str:
    command = [sys.executable, "-m", "chatcore", "chat", "--model", "openai/small"]
    command += ["--base-url", f"{url}/v1"]
    source = {"PYTHONPATH": str(Path(__file__).parents[1])}
    record = json.loads(run([*command, "--json", task.words], repo, url, **source) or "{}")
    if record.get("status") not in ("done", "cut"):
        raise NotRun(record.get("error"))
    if record["edits"]:
        run([*command, "/accept", "--resume"], repo, url, **source)
    return record["reply"]


def aider(task: Task, repo: Path, url: str, program: str) -> str:
    """Its own choice of edit format, and its own rounds of linting and mending."""
    facts, log = repo.parent / "model.json", repo.parent / "llm.log"
    limits = {"max_input_tokens": WINDOW - REPLY_TOKENS, "max_output_tokens": REPLY_TOKENS}
    facts.write_text(json.dumps({"openai/small": limits | {"litellm_provider": "openai"}}))
    command = [program, "--model", "openai/small", "--openai-api-base", f"{url}/v1", task.file]
    command += ["--model-metadata-file", str(facts), "--llm-history-file", str(log)]
    command += ["--openai-api-key", "none", "--timeout", "86400", "--yes-always", "--no-pretty"]
    quiet = "check-update analytics show-release-notes show-model-warnings gitignore auto-commits"
    quiet += " detect-urls suggest-shell-commands"
    command += [f"--no-{feature}" for feature in quiet.split()]
    command += ["--message", f"/ask {task.words}" if task.answer else task.words]
    printed = run(command, repo, url, LITELLM_LOCAL_MODEL_COST_MAP="True")
    answers = (
        re.findall(r"(?m)^LLM RESPONSE .*\n((?:ASSISTANT.*\n)+)", log.read_text())
        if log.exists()
        else []
    )
    if not answers:
        raise NotRun(printed[-500:])
    return re.sub(r"(?m)^ASSISTANT ?", "", "\n".join(answers))


@contextmanager
def serving(model: Path, threads: int) -> Iterator[str]:
    ours, theirs = multiprocessing.Pipe()
    server = multiprocessing.Process(target=_serve, args=(model, threads, theirs))
    server.start()
    theirs.close()
    try:
        yield ours.recv()
    finally:
        server.kill()


def _serve(model: Path, threads: int, parent: Connection) -> None:
    """The embedded model's own server, open to both tools."""
    os.environ["OMP_NUM_THREADS"] = str(threads)
    params = engine.parameters(model, None, "")
    params.api_keys, params.model_alias, params.endpoint_metrics = [], {"small"}, True
    params.n_ctx, params.n_predict, params.sampling.temp = WINDOW, REPLY_TOKENS, 0
    server = engine.library().Server(params)
    parent.send(server.listening_address)
    parent.recv()


def tokens_so_far(url: str) -> list[int]:
    """Those that the server has read, less any that it had cached, and those that it wrote."""
    metrics = httpx.get(f"{url}/metrics", trust_env=False, timeout=None).text
    counts = dict(re.findall(r"(?m)^llamacpp:(\w+) (\S+)", metrics))
    return [int(float(counts[name])) for name in ("prompt_tokens_total", "tokens_predicted_total")]


def attempt(task: Task, tool: str, url: str, options: argparse.Namespace) -> dict:
    before = tokens_so_far(url)
    with checkout(task, options.packages) as repo:
        reply = {"chatcore": chatcore, "aider": aider}[tool](task, repo, url, options.aider)
        passed, diff = passes(task, repo, reply), git(repo, "diff")
    read, wrote = (now - then for now, then in zip(tokens_so_far(url), before, strict=True))
    return {
        "kind": task.kind,
        "passed": passed,
        "read": read,
        "wrote": wrote,
        "reply": reply,
        "diff": diff,
    }


def results_in(file: Path) -> dict[tuple[str, str, str], dict]:
    rows = map(json.loads, file.read_text("utf-8").splitlines()) if file.exists() else ()
    return {(row["model"], row["task"], row["tool"]): row for row in rows}


def measure(tasks: list[Task], options: argparse.Namespace) -> None:
    tools = [options.only] if options.only else ["chatcore", "aider"][: 2 if options.aider else 1]
    tasks = [task for task in tasks if options.kind in (None, task.kind)]
    for start in range(0, len(tasks), TASKS_A_LOAD):
        for model in options.model:
            done = results_in(options.results)
            pairs = ((task, tool) for task in tasks[start : start + TASKS_A_LOAD] for tool in tools)
            if not (
                due := [(t, tool) for t, tool in pairs if (model.stem, t.id, tool) not in done]
            ):
                continue
            with serving(model, options.threads) as url:
                for task, tool in due:
                    names = {"model": model.stem, "task": task.id, "tool": tool}
                    try:
                        row = names | attempt(task, tool, url, options)
                    except NotRun as error:
                        print("Not run, so start again later:", names, error, flush=True)
                        continue
                    with options.results.open("a", encoding="utf-8") as file:
                        print(json.dumps(row), file=file)


def report(tasks: list[Task], file: Path) -> None:
    """Where aider has not finished all, Chatcore gets a second row for the tasks that it has."""
    results, ids = results_in(file), {task.id for task in tasks}
    groups = defaultdict(list)
    for (model, task, tool), row in results.items():
        if task in ids:
            groups[model, row["kind"], tool].append(row)
    for (model, kind, tool), rows in list(groups.items()):
        shared = [row for row in rows if (model, row["task"], "aider") in results]
        if 0 < len(shared) < len(rows):
            groups[model, kind, f"{tool}, on aider's tasks"] = shared
    print("| Model | Tasks | Tool | Passed | Tokens read | Tokens written |")
    print("|---|---|---|---|---|---|")
    for (model, kind, tool), rows in sorted(groups.items()):
        passed, read, wrote = (sum(row[key] for row in rows) for key in ("passed", "read", "wrote"))
        print(f"| {model} | {kind}s | {tool} | {passed} of {len(rows)} | {read:,} | {wrote:,} |")


def verify(tasks: list[Task], packages: Path) -> None:
    """Each check must fail on the release as it is, and pass with the sample solution."""
    for task in tasks:
        with checkout(task, packages) as repo:
            assert not passes(task, repo, task.words), f"{task.id} passes with no work"
            if task.check:
                file = repo / task.file
                file.write_text(file.read_text("utf-8").replace(task.old, task.new, 1), "utf-8")
                assert passes(task, repo, ""), f"{task.id} fails with its sample solution"
    print(f"The checks of {len(tasks)} tasks are sound.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="?")
    parser.add_argument("--model", type=Path, action="append", default=[])
    parser.add_argument("--aider", help="aider's program")
    parser.add_argument("--kind", choices=["edit", "question"])
    parser.add_argument("--only", choices=["chatcore", "aider"])
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--packages", type=Path, help="keep the releases in this folder")
    parser.add_argument("--tuning", action="store_true", help="run the tasks kept for tuning")
    parser.add_argument("--verify", action="store_true")
    options = parser.parse_args()
    rows = tomllib.loads(TASKS.read_text("utf-8"))["task"]
    tasks = [task for row in rows if (task := Task(**row)).tuning == options.tuning]
    with tempfile.TemporaryDirectory() as scratch:
        options.packages = options.packages or Path(scratch)
        if options.verify:
            verify(tasks, options.packages)
        elif options.results:
            measure(tasks, options)
            report(tasks, options.results)
        else:
            parser.error("name the file for the results")


if __name__ == "__main__":
    main()
