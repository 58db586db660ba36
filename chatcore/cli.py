"""The command line. Each front end is imported only once it is chosen."""

import argparse
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from chatcore.errors import ChatcoreError
from chatcore.startup import hasten

if TYPE_CHECKING:
    from chatcore.chat.core import Core
    from chatcore.chat.session import Session

_OTHER_COMMANDS = """\
other commands:
  chatcore chat [MESSAGE]        the same chat in the terminal, or in a script
  chatcore config set|get|list   the settings file
  chatcore config connect NAME   enter a provider's key, or a server's address
"""


def main(argv: Sequence[str] | None = None, sessions: Path | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        match words:
            case ["config", *rest]:
                from chatcore.config_command import config_parser, run_config

                return run_config(config_parser().parse_args(rest))
            case ["chat", *rest]:
                return _chat(chat_parser().parse_args(rest), sessions)
            case _:
                return _page(page_parser().parse_args(words), sessions)
    except ChatcoreError as error:
        print(f"chatcore: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def page_parser() -> argparse.ArgumentParser:
    parser = _common_parser("chatcore", "Chat with a code repository, in the browser.")
    parser.epilog = _OTHER_COMMANDS
    add = parser.add_argument
    add("--port", type=_port, metavar="N", help="the first port to try")
    add("--no-browser", action="store_true", help="print the link without opening it")
    add("--voice", action="store_true", help="start with speech input ready")
    return parser


def chat_parser() -> argparse.ArgumentParser:
    parser = _common_parser("chatcore chat", "Chat with a code repository, in the terminal.")
    parser.add_argument("--json", action="store_true", help="print one JSON object for each turn")
    return parser


def _common_parser(name: str, description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        name, description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("message", nargs="?", metavar="MESSAGE", help="a first question")
    add("--repo", type=Path, default=Path(), metavar="DIR", help="default: the current folder")
    add("--model", metavar="PROVIDER/NAME", help="such as ollama/qwen3 or openai/gpt-6-luna")
    add("--base-url", metavar="URL", help="another server for that model; key: CHATCORE_API_KEY")
    add("--max-tokens", metavar="auto|N", help="the most that a prompt may hold (auto)")
    add("--max-reply", metavar="N", help="the most that one reply may hold (about 32000)")
    add("--effort", metavar="low|medium|high", help="how hard the model thinks")
    add("--max-messages", metavar="N", help="the most recent messages to send (50)")
    add("--allow-edits", action="store_true", help="accept the model's edits without asking")
    add("--allow-run", action="append", default=[], type=_words, metavar="'WORDS'",
        help="let the model run commands that start so; can be repeated")  # fmt: skip
    add("--attach", action="append", default=[], metavar="FILE",
        help="a log, picture, PDF or notebook for the first question (repeatable)")  # fmt: skip
    add("--resume", nargs="?", const="", metavar="FILE", help="the last conversation, or a file")
    add("--sessions", type=Path, metavar="DIR", help="where /save and /load find a bare name")
    add("--share", nargs="?", const="", type=_reach, metavar="local|network|public",
        help="also print a demo link, where each teammate has private conversations")  # fmt: skip
    add("--share-repo", action="store_true", help="open the repo to guests' questions")
    return parser


def _reach(text: str) -> str:
    from chatcore.chat.sharing import REACHES

    if text and text.lower() not in REACHES:
        raise argparse.ArgumentTypeError(
            f"say local, network or public, not {text[:40]!r}. "
            'A first question goes after that word: --share local "a question"'
        )
    return text.lower()


def _words(text: str) -> str:
    from chatcore.tools.permissions import plain_words

    if not plain_words(text):
        raise argparse.ArgumentTypeError(
            "give the first words of one command, with no operators or variables"
        )
    return text


def _port(text: str) -> int:
    if not (text.isdecimal() and int(text) <= 65535):
        raise argparse.ArgumentTypeError("a port is a number from 0 to 65535")
    return int(text)


def _page(args: argparse.Namespace, sessions: Path | None) -> int:
    if args.message in ("chat", "config"):
        raise ChatcoreError(f"The command comes before its options: chatcore {args.message} ...")
    from chatcore.web import serve

    demo = _demo_command(args.share)
    with _core(args, sessions) as core:
        core.policy = core.policy.asking()
        session, message = _opening(core, args)
        _attach(session, args.attach)
        serve(
            core,
            session,
            message=message,
            port=args.port,
            open_browser=not args.no_browser,
            voice=args.voice,
            demo=demo,
        )
    return 0


def _chat(args: argparse.Namespace, sessions: Path | None) -> int:
    hasten()
    from chatcore.terminal import run

    demo = _demo_command(args.share)
    with _core(args, sessions) as core:
        session, message = _opening(core, args)
        _attach(session, args.attach)
        if demo:
            from chatcore.commands import submit

            core.notices.append(submit(session, demo).as_text())
        return run(session, message=message, as_json=args.json)


def _demo_command(reach: str | None) -> str | None:
    """What --share stands for. With no word it asks, for nothing is public by default."""
    if reach is None:
        return None
    from chatcore.chat.sharing import REACHES

    while reach not in REACHES:
        if not (sys.stdin and sys.stdin.isatty()):
            raise ChatcoreError("Say who may open the link: --share local, network or public.")
        options = "".join(f"  {word:<9}{detail}\n" for word, (_, detail) in REACHES.items())
        print(
            f"{options}Who should be able to open the link? ", end="", file=sys.stderr, flush=True
        )
        if not (answer := sys.stdin.readline()):
            raise ChatcoreError("No reach was chosen, so nothing is shared.")
        reach = answer.strip().lower()
    return f"/share {reach} demo"


@contextmanager
def _core(args: argparse.Namespace, sessions: Path | None) -> Iterator["Core"]:
    from chatcore.chat.activity import Policy
    from chatcore.chat.core import Core
    from chatcore.library import load_sharing
    from chatcore.settings import load_settings

    settings = load_settings(
        chosen_model=args.model,
        base_url=args.base_url,
        max_tokens=args.max_tokens,
        max_reply=args.max_reply,
        effort=args.effort,
        max_messages=args.max_messages,
    )
    with closing(Core(settings, args.repo, args.sessions or sessions, None, load_sharing)) as core:
        core.policy = Policy(allow_run=tuple(args.allow_run), allow_edits=args.allow_edits)
        if args.share_repo:
            core.sharing.opens_repo = True
        yield core
        if core.links():
            print("Your links work again when Chatcore next runs here.", file=sys.stderr)


def _attach(session: "Session", paths: list[str]) -> None:
    from chatcore.chat.actor import OWNER
    from chatcore.chat.attaching import cautions
    from chatcore.chat.core import core_of
    from chatcore.workspace.attachments import attachment_at

    core = core_of(session)
    if attachments := [attachment_at(path, core.folder) for path in paths]:
        core.trays.add(session.id, OWNER, attachments)
        core.notices += core.loop.run(cautions(core, attachments))


def _opening(core: "Core", args: argparse.Namespace) -> tuple["Session", str | None]:
    """The first conversation, and the first question."""
    resume, message = args.resume, args.message
    if args.share and resume is None and message is None:
        from chatcore.commands.sharing import conversation_of_demo

        return conversation_of_demo(core, args.share, args.share_repo) or core.new(), None
    if not resume:
        return core.new() if resume is None else core.last(), message
    from chatcore.chat import transfer

    if message is None and not transfer.means_file(resume, Path.cwd(), core.sessions_folder):
        return core.last(), resume
    path = transfer.locate(resume, Path.cwd(), core.sessions_folder)
    conversations = transfer.read_filled(path)
    session = transfer.bring_in(core, conversations)
    core.notices.append(transfer.describe_loaded(conversations, session))
    return session, message
