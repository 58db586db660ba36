import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chatcore.workspace.files import Workspace
from chatcore.workspace.notebooks import cells_of, with_cells
from tests.support.documents import code_cell, noise, notebook, plot

PROSE = {"cell_type": "markdown", "metadata": {}, "source": "# Größe\n"}
CELLS = [code_cell("frame = load()\nframe.plot()", plot()), PROSE, code_cell("x = 1")]


def test_a_large_notebook_reads_as_its_cells(tmp_path):
    (tmp_path / "a.ipynb").write_bytes(notebook(code_cell("draw()", plot(3_000_000)), PROSE))
    text = "# %%\ndraw()\n#> <Figure>\n#> [image/png]\n# %% [markdown]\n# Größe\n"
    assert Workspace(tmp_path).read("a.ipynb").text == text


def test_a_long_output_keeps_its_start_and_its_error():
    printed = {"output_type": "stream", "text": [f"epoch {n}\n" for n in range(500)]}
    error = {"output_type": "error", "traceback": ["\x1b[0;31mKeyError\x1b[0m: 'fare'"]}
    text = cells_of(notebook(code_cell("train()", printed, error)))
    assert "#> epoch 0\n" in text and text.endswith("#> KeyError: 'fare'\n")
    assert text.count("\n") < 20


def test_a_broken_notebook_reads_as_it_is(tmp_path):
    (tmp_path / "a.ipynb").write_text('{"cells": [\n<<<<<<< HEAD\n')
    assert "<<<<<<< HEAD" in Workspace(tmp_path).read("a.ipynb").text


@pytest.mark.parametrize("indent", [1, 2, "\t"])
@pytest.mark.parametrize(("bom", "line_end"), [(b"", b"\n"), (b"\xef\xbb\xbf", b"\r\n")])
def test_an_edit_changes_no_other_byte(indent, bom, line_end):
    data = bom + notebook(*CELLS, indent=indent).replace(b"\n", line_end)
    edited = with_cells(data, cells_of(data).replace("load()", 'load("é")'))
    assert edited == data.replace(b"load()", r"load(\"é\")".encode())


def test_outputs_stay_with_their_cell_when_one_is_put_before_it():
    data = notebook(*CELLS, minor=5)
    text = "# %%\nimport os\n\n" + cells_of(data).replace("load()", "load(2)")
    new, edited, *rest = json.loads(with_cells(data, text))["cells"]
    assert (new["source"], new["outputs"], len(new["id"])) == (["import os"], [], 8)
    assert (edited["outputs"], rest) == ([plot()], CELLS[1:])


def test_a_picture_inside_prose_is_not_shown_and_survives_an_edit():
    data = notebook(PROSE | {"source": f"Old ![](data:image/png;base64,{noise(900)})"})
    assert len(cells_of(data)) < 100
    assert with_cells(data, cells_of(data).replace("Old", "New")) == data.replace(b"Old", b"New")


SOURCES = st.lists(st.sampled_from(["# %%", "#> a", "\\# %%", "", 'x = "\\"', "# %% a"]))


@settings(derandomize=True)
@given(st.lists(SOURCES.map(lambda lines: "\n".join(lines).rstrip("\n")), max_size=4))
def test_any_cells_come_back_as_they_were_written(sources):
    text = cells_of(notebook(*map(code_cell, sources)))
    for start in (b"", notebook(*CELLS)):
        cells = json.loads(with_cells(start, text))["cells"]
        assert ["".join(cell["source"]) for cell in cells] == sources
