import json

import pytest

from chatcore.workspace.files import Workspace
from chatcore.workspace.grep import Grep

TEXT = '# Größe prüfen\r\nprint("Total")\r\n'
NOTEBOOK = {"cells": [{"cell_type": "code", "source": TEXT}]}
FILES = {f"{name}.py": TEXT.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "cp1252")}
FILES["cells.ipynb"] = json.dumps(NOTEBOOK).encode()


@pytest.mark.parametrize("query", ['print("total', "größe", "prüfen\nprint", "fen\nprint"])
def test_a_text_is_found_however_its_file_was_saved(repo, query):
    repo.write({**FILES, "other.py": "nothing\n"})
    grep, workspace = Grep(query, is_regex=False), Workspace(repo.root)
    files = grep.candidates(workspace, workspace.files())
    assert {file.path for file in files if grep.matches(file)} == set(FILES)
