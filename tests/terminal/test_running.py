"""Commands at the keyboard and in scripts."""

import json
import threading

EDIT = ("edit_file", {"path": "shop/cart.py", "old": "sum(", "new": "max("})


def run(command):
    return ("run", {"command": command})


def test_the_terminal_asks_with_the_diff_and_keys_typed_ahead_are_no_yes(terminal, server, repo):
    server.window = 200_000
    thinking = threading.Event()
    server.reply("Let me see to that.", tool_calls=[EDIT, run("touch one")], gate=thinking)
    server.reply(tool_calls=[run("printf '\\033[31mred\\033[0m\\n' && touch two")])
    server.reply(tool_calls=[run("touch three")])
    server.reply(tool_calls=[run("touch three four")])
    server.reply(tool_calls=[run("touch five")])
    chat = terminal("use max")
    chat.until("Let me")
    chat.type("y\r")
    thinking.set()

    def answer(command, keys):
        chat.until(lambda: command in chat.text and chat.line.endswith("what to do instead:"))
        chat.type(keys)

    answer("$ touch one", "not that file\r")
    assert "+     return max(items)" in chat.text and "Undo does not cover" in chat.text
    answer("touch two", "y\r")
    assert "not that file" in server.requests[1]["messages"][-1]["content"]
    answer("$ touch three", "a\r")
    answer("$ touch five", "\x03")
    chat.until("[stopped]")
    assert "\nred\n" in chat.text and "Files changed: two" in chat.text
    changed = repo.git("status", "--short").decode().split()
    assert changed == ["M", "shop/cart.py", "??", "four", "??", "three", "??", "two"]


def test_a_script_runs_only_what_its_flags_allow(script, server, repo):
    server.window = 200_000
    for _ in range(2):
        server.reply(tool_calls=[EDIT, run("touch one"), run("mkdir two")])
        server.reply("Done.")
    script("use max")
    assert repo.git("status", "--short") == b""
    done = script("--json", "--allow-edits", "--allow-run", "touch", "use max")
    assert json.loads(done.stdout)["edits"][0]["state"] == "accepted"
    assert sorted(path.name for path in repo.root.iterdir()) == [".git", "one", "shop"]


def test_a_scripts_own_command_prints_its_output_and_fails_with_it(script):
    done = script("/run echo broken; exit 3")
    assert done.returncode == 1 and "Exit status 3" in done.stdout and "broken" in done.stdout
