import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chatcore.retrieval.outline import MAX_OPEN_BRACKETS, definitions_of, syntax_tree
from chatcore.retrieval.roles import Role, role_of
from chatcore.retrieval.units import units_of
from chatcore.search.terms import terms

PIECES = ["def f():", "class A:", "    x = 1", "", "}", "int g() {", "// c", "y" * 700, "é\f"]
SUFFIXES = ["py", "js", "ts", "tsx", "go", "rs", "java", "c", "cpp", "rb", "txt", "vue", "lua"]


@pytest.mark.parametrize(
    ("path", "text", "names"),
    [
        ("a.py", "X = 1\nclass A:\n    async def f(self):\n        y = 2\n", "X A f"),
        ("a.js", "A.prototype.f = function () {}\nconst o = { g() {}, h: () => 1 }\n", "f g h"),
        ("a.ts", "type T = 1\nexport abstract class A { f = () => 1 }\nenum E {}\n", "T A f E"),
        ("a.go", "package a\ntype T struct{}\nfunc (t *T) F() {}\nconst C = 1\n", "T F C"),
        ("a.rs", "struct S;\nimpl<T> S { fn f() {} }\nmacro_rules! m { () => {} }\n", "S S f m"),
        ("A.java", "record R() {}\ninterface I { <T> void f(); }\n", "R I f"),
        ("a.c", "#define M(x) x\nstatic char **f(void) {}\ntypedef struct {} T;\n", "M f T"),
        ("a.cpp", "int &A<T>::f() {}\nclass B { void g() {} };\n", "f B g"),
        ("a.h", "class API_EXPORT Db final : Base {\n};\nstruct IO final {};\n", "Db IO"),
        (
            "a.cs",
            "namespace N;\nrecord R(int A);\nclass C { int P => 1; void F<T>() {} }\n",
            "R C P F",
        ),
        (
            "a.kt",
            "val V = 1\nobject O {\n  fun String.f() = 1\n}\ndata class D(val a: Int)\n",
            "V O f D",
        ),
        ("a.swift", "struct S {\n  init() {}\n}\nextension S {\n  func f() {}\n}\n", "S init S f"),
        ("a.php", "<p><?php\ntrait T { static function f() {} }\nfunction g() {}\n", "T f g"),
        ("a.sh", "V=1\nf() {\n  :\n}\nfunction g { :; }\n", "V f g"),
        (
            "a.vue",
            "<p>class X {}</p>\n<script setup lang='ts'>\nconst f = () => 1\n</script>\n",
            "f",
        ),
        ("a.svelte", "<script>\nfunction f() {}\n</script>\n<b>{f()}</b>\n", "f"),
        ("a.lua", "local function f(a)\n  g(a)\nend\nfunction M.h()\nend\n", "f h"),
        ("a.ex", "defmodule A.B do\n  defp f(a) do\n    g(a)\n  end\nend\n", "B f"),
        (
            "a.dart",
            "class A {\n  Future<int> f(int a) async {\n    if (g(a)) {\n    }\n  }\n}\n",
            "A f",
        ),
        ("a.R", "f <- function(a) {\n  g(a)\n}\n", "f"),
        ("deploy", "#!/bin/sh\nf() {\n  g\n}\n", "f"),
        ("a.rb", "module M\n  def self.f; end\n  def g?; end\nend\n", "M f g"),
    ],
)
def test_definitions_are_found(path, text, names):
    assert [found.name for found in definitions_of(path, text)] == names.split()


@pytest.mark.parametrize(
    "name", ["getHTTPSConnectionURLForIO", "utf8ToUtf16le_x86_64", "AES_256_GCM_SHA384_LENGTH"]
)
def test_a_long_identifier_is_not_taken_for_a_key(name):
    assert terms(name)


@pytest.mark.parametrize("spelled", ["HTTPServerError", "http_server_error", "httpServerErrors"])
def test_an_identifier_matches_its_words_and_its_other_spellings(spelled):
    assert terms(spelled) == terms("http server error httpservererror")


@pytest.mark.parametrize(
    ("role", "paths"),
    [
        (Role.SOURCE, "pkg/test/client.py src/testing.py contest.go src/main/java/Latest.java"),
        (Role.SOURCE, "src/main/java/org/spec/App.java src/build/plan.ts lib/history.rb"),
        (Role.TEST, "a_test.go a.spec.ts src/test/java/A.java spec/a_spec.rb test/a.py ATest.java"),
        (Role.TEST, "util/testutil.cc env_test_helper.h core/src/test/java/AIT.java"),
        (Role.DOC, "README docs/a.txt guide.md"),
        (Role.EXAMPLE, "examples/a.py index.d.ts benches/a.rs"),
        (Role.CONFIG, "CMakeLists.txt Dockerfile a.yml"),
        (Role.FOREIGN, "vendor/a.go dist/a.js yarn.lock CHANGELOG.md de/a.po a.pb.go"),
    ],
)
def test_a_path_tells_its_role(role, paths):
    assert {path: role_of(path) for path in paths.split()} == dict.fromkeys(paths.split(), role)


@given(
    st.lists(st.sampled_from(PIECES) | st.text(max_size=9), min_size=1, max_size=40),
    st.sampled_from(SUFFIXES),
    st.booleans(),
)
def test_units_hold_every_line_of_code_once_and_in_order(pieces, suffix, parse):
    text = "\n".join(pieces)
    lines = text.split("\n")
    units = units_of(lines, definitions_of(f"a.{suffix}", text, parse=parse))
    held = [n for unit in units for n in range(unit.start, unit.end + 1)]
    assert held == sorted(set(held))
    assert {n for n, line in enumerate(lines, 1) if re.search(r"\w\w", line)} <= set(held)
    assert all(1 <= n <= len(lines) for n in held)


@pytest.mark.parametrize("opening", ["(", "[", "{", "a<"])
@pytest.mark.parametrize("over", [0, 1])
def test_a_file_that_nests_too_deep_is_not_parsed_but_keeps_its_definitions(opening, over):
    text = "def f():\n    pass\nx = " + opening * (MAX_OPEN_BRACKETS + over)
    assert (syntax_tree("a.py", text) is None) == bool(over)
    assert [found.name for found in definitions_of("a.py", text)] == ["f"]
