"""Which command runs a repo's tests, told from its files."""

import os
import re
from contextlib import suppress

from chatcore.errors import FileError
from chatcore.workspace.files import Workspace

# A file at the root, what it must hold, and the command. The first that applies is taken.
_BY_FILE = (
    ("Cargo.toml", "", "cargo test"),
    ("go.mod", "", "go test ./..."),
    ("gradlew", "", "gradlew test" if os.name == "nt" else "./gradlew test"),
    ("build.gradle", "", "gradle test"),
    ("build.gradle.kts", "", "gradle test"),
    ("mvnw", "", "mvnw test" if os.name == "nt" else "./mvnw test"),
    ("pom.xml", "", "mvn test"),
    ("mix.exs", "", "mix test"),
    ("Package.swift", "", "swift test"),
    ("pubspec.yaml", r"(?m)^flutter:", "flutter test"),
    ("pubspec.yaml", "", "dart test"),
    ("build.sbt", "", "sbt test"),
    ("build.zig", "", "zig build test"),
    ("deno.json", "", "deno test"),
    ("composer.json", "phpunit", "vendor/bin/phpunit"),
    (".rspec", "", "bundle exec rspec"),
    ("Rakefile", "(?i)test", "bundle exec rake test"),
)
_FALLBACKS = (
    ("Makefile", r"(?m)^test *:", "make test"),
    ("Makefile", r"(?m)^check *:", "make check"),
    ("justfile", r"(?m)^test\b.*:", "just test"),
    ("CMakeLists.txt", "(?i)enable_testing|CTest", "ctest --test-dir build --output-on-failure"),
)
_NODE_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun run"}
_PYTHON_LOCKS = {"uv.lock": "uv run", "poetry.lock": "poetry run", "Pipfile.lock": "pipenv run"}
_PYTHON_TEST = re.compile(r"(?:^|/)(?:test_[^/]*|[^/]*_test|tests?)\.py$")


def proposed_test_command(workspace: Workspace) -> str:
    """Empty if nothing tells. The files only choose among fixed commands, and supply no words."""
    root, paths = workspace.root, workspace.files()

    def holds(name: str, pattern: str) -> bool:
        with suppress(FileError):
            return (root / name).is_file() and bool(re.search(pattern, workspace.read(name).text))
        return False

    def first(table: dict[str, str], default: str) -> str:
        return next((words for name, words in table.items() if (root / name).exists()), default)

    found = [command for name, pattern, command in _BY_FILE if holds(name, pattern)]
    if holds("package.json", r'"test"\s*:\s*"(?!echo)'):
        found.append(f"{first(_NODE_LOCKS, 'npm')} test")
    if any(map(_PYTHON_TEST.search, paths)):
        own = ".venv\\Scripts\\python.exe" if os.name == "nt" else ".venv/bin/python"
        python = own if (root / own).exists() else f"{first(_PYTHON_LOCKS, '')} python".strip()
        settings = ("pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini")
        uses_pytest = any(holds(name, "pytest") for name in settings)
        is_django = "manage.py" in paths and not uses_pytest
        command = f"{python} {'manage.py test' if is_django else '-m pytest -q'}"
        found.insert(0 if uses_pytest else len(found), command)
    if any(path.endswith((".sln", ".csproj")) and "/" not in path for path in paths):
        found.append("dotnet test")
    found += [command for name, pattern, command in _FALLBACKS if holds(name, pattern)]
    return found[0] if found else ""
