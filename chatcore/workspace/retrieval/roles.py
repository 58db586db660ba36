"""What a file is for, told from its path."""

import re
from enum import IntEnum

MAIN_FILES = ("__init__", "index", "mod")


class Role(IntEnum):
    SOURCE = 0
    TEST = 1
    DOC = 2
    EXAMPLE = 3
    """Code beside the product: examples, benchmarks, scripts, type stubs, what is deprecated."""
    CONFIG = 4
    """Settings, templates, styles and data."""
    FOREIGN = 5
    """Vendored, generated, translated or historical."""


_CODE = re.compile(
    r"\.(py[xi]?|[cm]?[jt]sx?|go|rs|java|kts?|scala|[ch](c|h|pp|xx)?|inl|ipp|rb|rake|php|cs|fs|swift"
    r"|mm?|lua|exs?|erl|hs|ml|clj[sc]?|dart|zig|nim|jl|r|p[lm]|(ba|z)?sh|ps1|sql|vue|svelte|tcl"
    r"|groovy|cu|sol|proto|tf|el|vim|y|f90)$"
)
_FOREIGN = re.compile(
    r"(^|/)(_?vendor(ed)?|third[_-]?party|3rdparty|node_modules|site-packages|__generated__)/"
    r"|^(deps|extern(al)?|build|out|target)/|(^|/)dist/"
    r"|\.(min\.\w+|map|lock|sum|pot?|svg|snap|pb\.\w+)$|(-lock\.\w+|_pb2\.py)$"
    r"|(^|/)(change(log|s)|history|news|licen[cs]e|copying|authors|pkg-info)(\.(md|rst|txt))?$"
    r"|\.egg-info/|(^|/)(releases|changelog)/.*\.(md|rst|txt)$"
)
_TEST = re.compile(
    r"(^|/)(tests|__tests__|__mocks__|spec|testdata|fixtures|e2e|\w+[-_]tests)/|^test(ing)?/"
    # Inside a Python package, "test" is a library for the package's users.
    r"|/test/(?!.*\.py$)"
    r"|(^|/)(test_[^/]*|tests\.\w+|test\.[jt]s|conftest\.py)$|[._-](tests?|spec|unittest)\.\w+$"
)
_JAVA_MAIN = re.compile(r"^(?!.*(examples|samples|tests?)/.*src/main/).*src/main/(java|kotlin)/")
_TEST_CLASS = re.compile(r"[A-Za-z0-9]Tests?\.\w+$")
_EXAMPLE = re.compile(
    r"(^|/)(_?examples|deprecated|legacy|samples|demos?|bench(es|marks?)?)/|^(docs|example|scripts|website)/"
    r"|\.(d\.[cm]?ts|pyi)$"
)
_DOC = re.compile(r"\.(mdx?|markdown|rst|adoc|rdoc|org|tex|txt)$|(^|/)readme$|^docs?/")
_TEXT_CONFIG = re.compile(r"(^|/)(cmakelists|requirements[^/]*)\.txt$")


def is_code(path: str) -> bool:
    return bool(_CODE.fullmatch(path, max(path.rfind("."), 0)))


def role_of(path: str) -> Role:
    lower = path.lower()
    if _FOREIGN.search(lower):
        return Role.FOREIGN
    # Below this folder the names are a Java package's, and say nothing of a file's role.
    if is_code(lower) and _JAVA_MAIN.search(lower):
        return Role.SOURCE
    if _TEST.search(lower) or _TEST_CLASS.search(path):
        return Role.TEST
    if is_code(lower):
        return Role.EXAMPLE if _EXAMPLE.search(lower) else Role.SOURCE
    return Role.DOC if _DOC.search(lower) and not _TEXT_CONFIG.search(lower) else Role.CONFIG


def module_name(path: str) -> str:
    """The name that a file goes by: its stem, or its folder's if it is the folder's main file."""
    folder, _, file = path.rpartition("/")
    name = file.lstrip(".").partition(".")[0]
    return folder.rpartition("/")[2] or name if name in MAIN_FILES else name
