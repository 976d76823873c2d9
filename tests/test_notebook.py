import os
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from tests.harness import ROOT


def test_the_example_notebook_tunes_an_agent_and_plots_the_result(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    notebook = nbformat.read(ROOT / "examples" / "tuning.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}, startup_timeout=120).execute()

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    (figure,) = filter(
        None, (output.get("data", {}).get("application/vnd.plotly.v1+json") for output in outputs)
    )
    (curve,) = figure["data"]
    assert len(set(curve["y"])) == len(curve["x"]) == 5
    assert all(half > 0 for half in curve["error_y"]["array"])
    verdicts = "".join(output.text for output in notebook.cells[-1].outputs)
    assert len(verdicts.splitlines()) == 4
    assert "is ahead of" in verdicts
