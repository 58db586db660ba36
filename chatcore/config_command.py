"""`chatcore config`: settings and connections, without opening a chat."""

import argparse
import json
import sys

from chatcore import settings
from chatcore.errors import SettingError


def config_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("chatcore config", description="Read and change settings.")
    actions = parser.add_subparsers(dest="action", required=True)
    setter = actions.add_parser("set", help="change one setting")
    setter.add_argument("key")
    setter.add_argument("value")
    actions.add_parser("get", help="print one setting").add_argument("key")
    actions.add_parser("list", help="print every setting")
    connect = actions.add_parser(
        "connect",
        help="check a provider or a server, keep its key, and use it from now on",
        description="The key is asked for, or read from standard input. With no words, the "
        "providers are listed.",
    )
    connect.add_argument("words", nargs="*", metavar="PROVIDER|ADDRESS")
    actions.add_parser("disconnect", help="remove a saved key and address").add_argument("provider")
    return parser


def run_config(args: argparse.Namespace) -> int:
    match args.action:
        case "set":
            settings.save_setting(args.key, args.value)
        case "get":
            print(settings.get_setting(settings.load_settings(), args.key))
        case "list":
            print(f"# {settings.config_path()}")
            for key, value in settings.list_settings(settings.load_settings()).items():
                print(f"{key} = {json.dumps(value, ensure_ascii=False)}")
        case "connect":
            print(_connect(" ".join(args.words)) if args.words else _providers())
        case "disconnect":
            from chatcore.providers.connect import disconnect

            print(disconnect(args.provider))
    return 0


def _providers() -> str:
    from chatcore.providers.connect import connections

    return "\n".join(f"{row.name:<12} {row.state}".rstrip() for row in connections())


def _connect(words: str) -> str:
    import asyncio

    from chatcore.providers.connect import connect, parts_of

    name, url, key = parts_of(words)
    if key:
        raise SettingError(
            "Other programs can read a command line, so leave the key out. It will be asked for."
        )
    connected = asyncio.run(connect(name, _read_key(), url))
    if not (model := connected.model_after(settings.load_settings().model)):
        return connected.summary
    settings.save_setting("defaults.model", model)
    return f"{connected.summary} Now using {model}."


def _read_key() -> str:
    from getpass import getpass

    if sys.stdin is None:
        return ""
    if not sys.stdin.isatty():
        return sys.stdin.buffer.readline().decode("utf-8-sig", errors="replace")
    try:
        return getpass("API key (Enter if there is none, or to keep the present one): ")
    except EOFError:
        return ""
