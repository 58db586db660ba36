import pytest

from tests.support.retrieving import paths_of, snippets_of, text_of

LONG = "".join(f"def step{n}():\n    return {n} + {n} + {n}\n\n" for n in range(1500))


@pytest.mark.parametrize(
    "spelled",
    [
        "billing/invoices.py",
        "invoices.py.",
        "@billing/invoices.py",
        "`./billing/invoices.py`",
        "billing\\invoices.py",
        "Invoices.PY",
        "billing.invoices",
        "total_with_tax",
        "Invoice.total_with_tax()",
    ],
)
def test_a_file_can_be_named_in_many_ways(ask_shop, spelled):
    gathered = ask_shop(f"have a look at {spelled}")
    assert paths_of(gathered)[0] == "billing/invoices.py"
    assert "line.price" in snippets_of(gathered)[0].text


@pytest.mark.parametrize(
    ("path", "spelled"),
    [
        ("my notes/to do.txt", '"my notes/to do.txt"'),
        ("Makefile", "the Makefile"),
        ("app/[id]/page.tsx", "app/[id]/page.tsx"),
        ("données/été.py", "été.py"),
    ],
)
def test_unusual_names_are_recognised(shop, ask_shop, path, spelled):
    shop.commit({path: "content\n"})
    assert snippets_of(ask_shop(f"explain {spelled}"))[0].reason == "named in the message"


@pytest.mark.parametrize(
    "message",
    [
        "what is wrong at shop/long.py:3002?",
        'Traceback (most recent call last):\n  File "/srv/shop/long.py", line 3002, in f\nOops',
        "TypeError: no\n    at f (C:\\work\\shop\\long.py:3002:7)",
        "Exception in thread main\n\tat shop.Long.f(long.py:3002)",
    ],
)
def test_a_named_line_of_a_long_file_is_sent(shop, ask_shop, message):
    shop.commit({"shop/long.py": LONG})
    assert "return 1000 + 1000" in text_of(ask_shop(message))


def test_a_pasted_traceback_names_files_too(shop, ask_shop):
    shop.commit({"shop/long.py": LONG})
    gathered = ask_shop("why?", pasted='  File "shop/long.py", line 3002, in f')
    assert "return 1000 + 1000" in text_of(gathered)


def test_a_file_that_does_not_fit_is_sent_in_part_and_the_user_is_told(shop, ask_shop):
    shop.commit({"shop/long.py": LONG})
    assert "shop/long.py does not fit whole" in ask_shop("explain long.py").notes[0]
    assert ask_shop("explain views.py").notes == ()


@pytest.mark.parametrize("path", ["error.log", "local/error.log"])
def test_the_owner_gets_the_tail_of_an_ignored_log(shop, ask_shop, path):
    shop.write({path: "".join(f"event {n}\n" for n in range(20_000))})
    snippet = snippets_of(ask_shop("What's in error.log?"))[0]
    assert snippet.path == path
    assert snippet.text.endswith("event 19999")


def test_a_named_log_brings_the_code_in_its_traceback_but_no_ignored_file(shop, ask_shop):
    frames = ("/srv/app/shop/sessions.py", "local/settings.py")
    shop.write({"error.log": "".join(f'  File "{path}", line 1, in f\n' for path in frames)})
    paths = {snippet.path for snippet in snippets_of(ask_shop("What's in error.log and why?"))}
    assert paths == {"error.log", "shop/sessions.py"}


@pytest.mark.parametrize(
    "need",
    [
        {"text": "what is in local/settings.py?", "by_owner": False},
        {"text": "why?", "pasted": "see local/settings.py"},
        {"text": 'why?\nTraceback (most recent call last):\n  File "local/settings.py", line 1'},
        {"text": 'why File "local/settings.py", line 1, in f'},
        {"text": "why?\n```\nlocal/settings.py\n```"},
        {"text": "why?\n    at f (local/settings.py:1:2)"},
        {"text": "why?\nlocal/settings.py:1:2: error: no"},
        {"text": "why?\nValueError: cannot read local/settings.py"},
        {"text": "and it?", "earlier": "what is in local/settings.py?"},
    ],
)
def test_only_the_owners_own_words_unlock_an_ignored_file(shop, ask_shop, need):
    shop.write({"local/settings.py": "private = 1\n"})
    assert "private" not in text_of(ask_shop(**need))
    assert "private" in text_of(ask_shop("what is in local/settings.py?"))


@pytest.mark.parametrize(
    ("spelled", "cause"),
    [
        (".env", "secrets"),
        ("../outside.txt", "outside"),
        ("link.txt", "outside"),
        ("@no.py", "no file"),
    ],
)
def test_a_refused_file_gets_a_note(shop, ask_shop, spelled, cause):
    (shop.root.parent / "outside.txt").write_text("private\n")
    (shop.root / "link.txt").symlink_to(shop.root.parent / "outside.txt")
    shop.write({".env": "private=1\n"})
    gathered = ask_shop(f"show {spelled}")
    assert "private" not in text_of(gathered)
    assert cause in gathered.notes[0]


# For each language: the named file, the file that it uses, and the file that calls it.
PROJECTS = {
    "python": {
        "auth/handler.py": "from ..store import lookup\ndef login():\n    return lookup()\n",
        "store.py": "def lookup():\n    return 1\n",
        "web.py": "from auth import handler\ndef serve():\n    handler.login()\n",
    },
    "javascript": {
        "auth/handler.js": "const {lookup} = require('../store')\nexports.login = () => lookup()\n",
        "store/index.js": "function lookup() { return 1 }\n",
        "web.js": "import {login} from './auth/handler.js'\nconst serve = () => { login() }\n",
    },
    "typescript": {
        "auth/handler.ts": "import {Lookup} from '@/store'\nexport function login(l: Lookup) {}\n",
        "src/store.ts": "export interface Lookup { id: number }\n",
        "web.tsx": "import {login} from './auth/handler'\nconst A = () => <a onClick={login} />\n",
    },
    "go": {
        "auth/handler.go": 'package auth\nimport "x.io/m/store"\nfunc Login() { store.Lookup() }\n',
        "store/db.go": "package store\nfunc Lookup() int { return 1 }\n",
        "web.go": 'package main\nimport "x.io/m/auth"\nfunc main() { auth.Login() }\n',
    },
    "rust": {
        "auth/handler.rs": "use crate::store::{lookup};\npub fn login() { lookup(); }\n",
        "src/store/mod.rs": "pub fn lookup() -> u8 { 1 }\n",
        "web.rs": "use crate::auth::handler::login;\nfn main() { login(); }\n",
    },
    "java": {
        "auth/Handler.java": "import x.store.Lookup;\nclass Handler { Lookup lookup; }\n",
        "x/store/Lookup.java": "public class Lookup {}\n",
        "auth/Web.java": "class Web { void serve() { new Handler(); } }\n",
    },
    "c": {
        "auth/handler.c": '#include "store.h"\nint login(void) { return lookup(); }\n',
        "store.c": "char *lookup(void) { return 0; }\n",
        "web.c": '#include "auth/handler.h"\nint main(void) { return login(); }\n',
    },
    "c++": {
        "auth/handler.cpp": '#include "store.hpp"\nint login() { return Lookup().id; }\n',
        "store.hpp": "namespace x { class Lookup { int id; }; }\n",
        "web.cc": '#include "auth/handler.hpp"\nvoid Web::serve() { login(); }\n',
    },
    "ruby": {
        "auth/handler.rb": "require_relative '../store'\nclass Login\n  Lookup.new\nend\n",
        "store.rb": "class Lookup\nend\n",
        "web.rb": "require 'auth/handler'\ndef serve\n  Login.new\nend\n",
    },
}


@pytest.mark.parametrize("language", PROJECTS)
def test_a_named_file_brings_what_it_uses_and_its_callers(repo, asker, language):
    files = PROJECTS[language]
    named, used, caller = files
    repo.commit(files)
    gathered = asker(repo.root)(f"fix the bug in {named}")
    reasons = {snippet.path: snippet.reason.lower() for snippet in snippets_of(gathered)}
    assert paths_of(gathered)[0] == named
    assert reasons[used].startswith("defines lookup")
    assert reasons[caller].startswith("uses ")


def test_named_lines_come_in_their_setting_and_a_named_file_whole(repo, asker):
    steps = "".join(f"def step{n}(a):\n" + f"    a = a * {n}\n" * 8 + "\n" for n in range(200))
    ask = asker(repo.commit({"app.py": steps}).root)
    part, whole = (ask(f"explain @app.py{at}", named_tokens=90_000) for at in (":1503-1505", ""))
    assert text_of(whole).strip() == steps.strip()
    assert text_of(part).count("a * 150") == 8 and len(text_of(part)) < len(steps) / 3
    assert part.notes == whole.notes == ()


def test_the_frames_of_a_named_log_come_right_after_it(shop, ask_shop):
    shop.commit({"panic.py": "def went_wrong():\n    panic()\n"})
    shop.write({"panic.log": "goroutine 1 [running]:\n\t/srv/billing/invoices.py:3 +0x1d\n"})
    found = paths_of(ask_shop("what went wrong in @panic.log"))
    assert found[:2] == ["panic.log", "billing/invoices.py"]


def test_an_import_or_a_doc_link_is_not_a_caller(repo, asker):
    repo.commit(
        {
            "src/clock.rs": "pub fn next_tick() {}\n",
            "src/lib.rs": "pub use clock::next_tick;\n",
            "src/doc.rs": "/**\n See {@link next_tick}\n*/\n",
        }
    )
    reasons = [snippet.reason for snippet in snippets_of(asker(repo.root)("explain clock.rs"))]
    assert reasons == ["named in the message"]


@pytest.mark.parametrize(
    ("path", "frames"),
    [
        ("a.py", 'Traceback:\n  File "a.py", line 100, in f\n  File "a.py", line 700, in g'),
        ("A.java", "Oops\n\tat x.A.g(A.java:700)\n\tat x.A.f(A.java:100)"),
        ("a.rb", "Oops\n\tfrom /srv/a.rb:700:in `g'\n\tfrom /srv/a.rb:100:in `f'"),
    ],
)
def test_the_innermost_frame_of_a_file_is_sent(repo, asker, path, frames):
    repo.commit({path: "".join(f"value = step(number{n})\n" for n in range(1, 1000))})
    gathered = asker(repo.root)(frames)
    assert "number700" in text_of(gathered)
