"""Code that a small model rewrote with no markers."""

import pytest

PY = '''\
"""Parking."""

import math

FEES = {"car": 2}


@cached
def hours(minutes):
    """Rounded up."""
    # A started hour counts.
    whole = math.ceil(minutes / 60)
    check(whole)
    log(whole)
    return whole


class Lot:
    """A place to park."""

    size = 10

    def free(self):
        return self.size - len(self.cars)

    def fee(self, kind):
        return FEES[kind]


if __name__ == "__main__":
    main()
'''
JS = """\
const fs = require('fs')

const LIMIT = 5

/** Reads it. */
export function load (path) {
  return fs.readFileSync(path)
}

class Gate {
  open (code) {
    return code === 1
  }
}

module.exports = Gate
"""
GO = """\
package a

func (a A) Size() int {
\treturn a.width
}

func (b Box) Size() int {
\treturn b.n
}
"""
TOML = '[server]\nhost = "a"\nport = 8000\n\n[client]\nretries = 3\n'
FILES = {"park/lot.py": PY, "gate.js": JS, "a.go": GO, "conf.toml": TOML}
HOURS = PY[PY.index("def hours") : PY.index("\n\nclass")]
FEE = "def fee(self, kind):\n    return FEES.get(kind)\n"
FEE_CHANGE = ("FEES[kind]", "FEES.get(kind)")


@pytest.fixture(autouse=True)
def files(repo):
    repo.write(FILES)


def propose(desk, head, code, wants_change=True):
    return desk.propose(f"{head}\n```\n{code}```\n", seen=FILES, wants_change=wants_change)


@pytest.mark.parametrize(
    ("path", "code", "change"),
    [
        ("park/lot.py", FEE, FEE_CHANGE),
        ("park/lot.py", f"park/lot.py:1-34\n```py\n{FEE}", FEE_CHANGE),
        (
            "park/lot.py",
            "26\t    def fee(self, kind):\n27\t        return FEES.get(kind)\n",
            FEE_CHANGE,
        ),
        (
            "park/lot.py",
            "class Lot:\n    # ...\n\n    def fee(self, kind):\n        return FEES.get(kind)\n",
            FEE_CHANGE,
        ),
        ("park/lot.py", PY.replace(*FEE_CHANGE), FEE_CHANGE),
        (
            "park/lot.py",
            PY.replace(*FEE_CHANGE).replace(HOURS, "").replace("@cached\n", ""),
            FEE_CHANGE,
        ),
        (
            "park/lot.py",
            f"from park.lot import Lot\n\n{FEE}\nlot = Lot()\nprint(lot.fee(1))\n",
            FEE_CHANGE,
        ),
        ("park/lot.py", "return FEES.get(kind)\n", FEE_CHANGE),
        ("park/lot.py", 'FEES = {"car": 2, "van": 3}\n', ("2}", '2, "van": 3}')),
        ("park/lot.py", "class Lot:\n    size = 20\n", ("10", "20")),
        (
            "park/lot.py",
            "def hours(minutes):\n" + HOURS[HOURS.index("    whole") :].replace("ceil", "floor"),
            ("ceil", "floor"),
        ),
        (
            "park/lot.py",
            "def hours(minutes):\n    # igual que antes\n    return whole + 1\n",
            ("return whole", "return whole + 1"),
        ),
        (
            "park/lot.py",
            "def hours(minutes):\n    whole = math.floor(minutes / 60)\n",
            ("ceil", "floor"),
        ),
        ("park/lot.py", HOURS.replace("    log(whole)\n", ""), ("    log(whole)\n", "")),
        (
            "park/lot.py",
            "def full(self):\n    return not self.free()\n",
            ("[kind]\n", "[kind]\n\n    def full(self):\n        return not self.free()\n"),
        ),
        (
            "park/lot.py",
            "def days(n):\n    return n // 24\n",
            ("[kind]\n", "[kind]\n\n\ndef days(n):\n    return n // 24\n"),
        ),
        ("park/lot.py", "MAX_STAY = 9\n", ("2}\n", "2}\nMAX_STAY = 9\n")),
        (
            "gate.js",
            "function load (path) {\n    return fs.readFileSync(path, 'utf8')\n}\n",
            ("c(path)", "c(path, 'utf8')"),
        ),
        ("gate.js", "open (code) {\n  return code === 2\n}\n", ("=== 1", "=== 2")),
        (
            "gate.js",
            "shut () {\n  return 0\n}\n",
            ("1\n  }\n", "1\n  }\n\n  shut () {\n    return 0\n  }\n"),
        ),
        (
            "park/lot.py",
            "def fee(self, kind):\n    if kind is None:\n        return 0\n    # Rest wie bisher\n",
            ("kind):\n", "kind):\n        if kind is None:\n            return 0\n"),
        ),
        (
            "park/lot.py",
            "if not whole:\n    return 0\ncheck(whole)\nlog(whole)\n",
            ("    check(", "    if not whole:\n        return 0\n    check("),
        ),
        ("park/lot.py", "size = 10\nFLOORS = 2\n", ("= 10\n", "= 10\n    FLOORS = 2\n")),
        ("gate.js", "function open (code) {\n  return code === 2\n}\n", ("=== 1", "=== 2")),
        (
            "gate.js",
            "function shut () {\n  return this.open(0)\n}\n",
            ("1\n  }\n", "1\n  }\n\n  shut () {\n    return this.open(0)\n  }\n"),
        ),
        ("gate.js", "const LIMIT = 6\n", ("= 5", "= 6")),
        ("a.go", "func (b Box) Size() int {\n    return b.n + 1\n}\n", ("b.n", "b.n + 1")),
        ("conf.toml", "[server]\nport = 9000\n", ("8000", "9000")),
        ("conf.toml", "[client]\nretries = 3\nwait = 1\n", ("3\n", "3\nwait = 1\n")),
    ],
)
def test_a_rewrite_changes_what_it_shows_and_deletes_nothing_else(desk, path, code, change):
    desk.accept(propose(desk, path, code))
    assert desk.read(path).decode() == FILES[path].replace(*change)


@pytest.mark.parametrize(
    "head", ["park/lot.py:1-3", "path/to/park/lot.py", "lot.py", "In `lot.py`, use:", "Like so:"]
)
def test_the_file_is_found_by_its_name_or_by_the_definition(desk, head):
    desk.accept(propose(desk, head, FEE))
    assert desk.read("park/lot.py").decode() == PY.replace(*FEE_CHANGE)


def test_imports_and_constants_that_a_rewrite_needs_come_with_it(desk):
    code = "import math\nimport os\n\nspare = os.cpu_count()\n\ndef free(self):\n    return spare\n"
    desk.accept(propose(desk, "park/lot.py", code))
    text = desk.read("park/lot.py").decode()
    assert 'import math\nimport os\n\nFEES = {"car": 2}\nspare = os.cpu_count()\n' in text
    assert "    def free(self):\n        return spare\n\n    def fee" in text


@pytest.mark.parametrize(
    ("head", "code"),
    [
        ("park/lot.py", HOURS),
        ("park/lot.py", PY),
        ("park/lot.py", "# return FEES[kind]\n# return FEES.get(kind)\n"),
        ("Try it:", "from park.lot import hours\nprint(hours(61))\n"),
        ("And a test:", "def test_hours():\n    assert hours(61) == 2\n"),
        ("Run `park/lot.py`:", "python park/lot.py --all\n"),
    ],
)
def test_quotations_and_examples_propose_nothing(desk, head, code):
    assert propose(desk, head, code) is None


def test_an_explanation_proposes_nothing_even_if_it_misquotes(desk):
    assert propose(desk, "park/lot.py", FEE, wants_change=False) is None


def test_a_copy_of_the_disks_text_does_not_take_back_a_pending_rewrite(desk):
    propose(desk, "park/lot.py", FEE)
    desk.accept(propose(desk, "park/lot.py", PY.replace("10", "20")))
    assert desk.read("park/lot.py").decode() == PY.replace(*FEE_CHANGE).replace("10", "20")


def test_a_listing_under_a_new_name_creates_the_file(desk):
    desk.accept(propose(desk, "park/van.py", "VAN = 1\n"))
    assert desk.read("park/van.py") == b"VAN = 1\n"


def test_a_new_file_may_be_named_in_a_sentence(desk):
    reply = "Put this in `park/van.py`.\n```python\ndef wash():\n    pass\n```"
    desk.apply(reply, seen=["park/lot.py"], wants_change=True)
    assert desk.read("park/van.py") == b"def wash():\n    pass\n"
    assert desk.read("park/lot.py").decode() == PY


@pytest.mark.parametrize(
    ("path", "old", "code", "change"),
    [
        (
            "van.py",
            "class Van(Car):\n    size = 1\n    doors = 2\n",
            "class Van:\n    doors = 3\n",
            ("2", "3"),
        ),
        (
            "van.py",
            "class Van:\n    @cached\n    def size(self):\n        return 1\n",
            "@cached\n    def size(self):\n        return 2\n",
            ("1", "2"),
        ),
        (
            "van.py",
            "def wash(n=1):\n    return n\n\n\nclass Van:\n    size = 3\n",
            "class Van:\n    def wash(n=2):\n        return n\n",
            ("1", "2"),
        ),
        (
            "doc.py",
            'def f():\n    """One.\n\n    Two.\n    """\n    return 1\n',
            'def f():\n    """One.\n    """\n    return 2\n',
            ("return 1", "return 2"),
        ),
        (
            "add.js",
            "let n\n\n/** Adds. */\n\nfunction add (a) {\n  return a + 1\n}\n",
            "/** Adds. */\nfunction add (a) {\n  return a + 2\n}\n",
            ("+ 1", "+ 2"),
        ),
        (
            "pick.js",
            "switch (a) {\n  case 'x':\n    return 1\n  case 'y':\n    return 2\n}\n",
            "case 'z':\ncase 'y':\n  return 2\n",
            ("  case 'y'", "  case 'z':\n  case 'y'"),
        ),
    ],
)
def test_what_stands_around_a_rewrite_stays_once(desk, repo, path, old, code, change):
    repo.write({path: old})
    desk.accept(propose(desk, path, code))
    assert desk.read(path).decode() == old.replace(*change)


def test_an_open_fence_counts_only_if_the_reply_was_not_cut_off(desk):
    assert desk.propose(f"```\n{FEE}", FILES, wants_change=True, cut_off=True) is None
    assert desk.propose(f"```\n{FEE}", FILES, wants_change=True).paths == ("park/lot.py",)


def test_a_rewrite_that_breaks_the_file_fails(desk):
    [file] = propose(desk, "park/lot.py", "    whole = math.ceil((minutes / 60)\n").files
    assert file.state == "failed" and "Syntax error" in file.problems[0]


CASES = """\
function escaped(code) {
  switch (code) {
    case 38:
      escape = '&amp;';
      break;
    case 39:
      escape = '&#39;';
      break;
  }
}
"""


def test_a_quoted_line_tells_which_of_several_alike_is_replaced(repo, desk):
    repo.write({"escape.js": CASES})
    old, new = (f"```js\nescape = '{entity}';\n```\n" for entity in ("&#39;", "&apos;"))
    seen = {"escape.js": CASES}
    assert not desk.propose(f"In escape.js, write:\n{new}", seen=seen, wants_change=True)
    reply = f"In escape.js, change:\n{old}to:\n{new}"
    [file] = desk.propose(reply, seen=seen, wants_change=True).files
    assert (file.added, file.removed) == (1, 1)
    assert "-      escape = '&#39;';\n+      escape = '&apos;';" in file.diff_text
