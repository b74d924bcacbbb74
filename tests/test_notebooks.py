import nbclient
import nbformat
import pytest
from support import CHECKOUT

NOTEBOOKS = sorted((CHECKOUT / "notebooks").glob("*.ipynb"))
SHOWN = {"1": "word prize +", "2": "|  1.0|       1.0|", "3": "sgnn"}


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_and_shows_its_result(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    nbclient.execute(notebook, cwd=str(tmp_path), timeout=300)
    assert SHOWN[path.name[0]] in str(notebook.cells[-1].outputs)
