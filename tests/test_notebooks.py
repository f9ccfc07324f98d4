from pathlib import Path

import nbformat
import pytest

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))


def test_the_notebooks_are_valid_and_hold_no_output_to_go_stale():
    assert NOTEBOOKS
    for path in NOTEBOOKS:
        notebook = nbformat.read(path, as_version=4)
        nbformat.validate(notebook)
        assert not any(cell.get("outputs") for cell in notebook.cells), path.name


@pytest.mark.slow
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_and_shows_its_plots(path, tmp_path, monkeypatch):
    from nbclient import execute

    monkeypatch.delenv("KNNSWEEP_DATA", raising=False)
    notebook = execute(nbformat.read(path, as_version=4), cwd=str(tmp_path), timeout=600)
    for cell in notebook.cells:
        outputs = cell.get("outputs", [])
        assert "Warning" not in "".join(output.get("text", "") for output in outputs)
        if cell.cell_type == "code" and "ks.plot(" in cell.source:
            assert outputs[-1].data["text/html"].startswith("<iframe")
