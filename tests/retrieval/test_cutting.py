import pytest
from hypothesis import given
from hypothesis import strategies as st

from chatcore.retrieval.chunks import LARGEST, cut
from chatcore.retrieval.outline import MAX_OPEN_BRACKETS, outline_of
from chatcore.retrieval.roles import Role, role_of
from chatcore.retrieval.terms import terms

PIECES = ["def f():", "class A:", "    x = 1", "", "}", "int g() {", "// c", "y" * 700, "é\f"]
SUFFIXES = ["py", "js", "ts", "tsx", "go", "rs", "java", "c", "cpp", "rb", "txt"]


@given(
    st.lists(st.sampled_from(PIECES) | st.text(max_size=9), min_size=1, max_size=40),
    st.sampled_from(SUFFIXES),
)
def test_chunks_cover_every_line_once_and_stay_small(pieces, suffix):
    text = "\n".join(pieces)
    lines = text.split("\n")
    spans = cut(lines, outline_of(f"a.{suffix}", text).definitions)
    assert [n for start, end in spans for n in range(start, end + 1)] == [*range(1, len(lines) + 1)]
    assert all(sum(map(len, lines[start - 1 : end])) <= LARGEST for start, end in spans)


@pytest.mark.parametrize(
    ("path", "text", "names"),
    [
        ("a.py", "X = 1\nclass A:\n    async def f(self):\n        y = 2\n", "X A f"),
        ("a.js", "A.prototype.f = function () {}\nconst o = { g() {}, h: () => 1 }\n", "f g h"),
        ("a.ts", "type T = 1\nexport abstract class A { f = () => 1 }\nenum E {}\n", "T A f E"),
        ("a.go", "package a\ntype T struct{}\nfunc (t *T) F() {}\nconst C = 1\n", "T F C"),
        ("a.rs", "struct S;\nimpl<T> S { fn f() {} }\nmacro_rules! m { () => {} }\n", "S f m"),
        ("A.java", "record R() {}\ninterface I { <T> void f(); }\n", "R I f"),
        ("a.c", "#define M(x) x\nstatic char **f(void) {}\ntypedef struct {} T;\n", "M f T"),
        ("a.cpp", "int &A<T>::f() {}\nclass B { void g() {} };\n", "f B g"),
        ("a.h", "class API_EXPORT Db final : Base {\n};\nstruct IO final {};\n", "Db IO"),
        ("a.rs", "fn f() {}\n#[cfg(test)]\nmod tests { fn helper() {} }\nfn g() {}\n", "f g"),
        ("a.rb", "module M\n  def self.f; end\n  def g?; end\nend\n", "M f g"),
    ],
)
def test_definitions_are_found(path, text, names):
    assert [found.name for found in outline_of(path, text).definitions] == names.split()


@pytest.mark.parametrize("opening", ["(", "[", "{", "a<"])
@pytest.mark.parametrize(("over", "names"), [(0, ["f"]), (1, [])])
def test_a_file_that_nests_too_deep_gets_no_outline(opening, over, names):
    text = "def f():\n    pass\nx = " + opening * (MAX_OPEN_BRACKETS + over)
    assert [found.name for found in outline_of("a.py", text).definitions] == names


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
