import os
import sys
from pathlib import Path

from tests.harness import ROOT


def test_the_example_notebook_tunes_an_agent_and_plots_the_result(tmp_path, monkeypatch):
    import nbformat  # slow, so not in every worker
    from nbclient import NotebookClient

    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    notebook = nbformat.read(ROOT / "examples" / "tuning.ipynb", as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell("print(len(set(means)), min(margins) > 0)"))
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}, startup_timeout=120).execute()

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 1
    assert notebook.cells.pop().outputs[0].text == "5 True\n"
    verdicts = "".join(output.text for output in notebook.cells[-1].outputs)
    assert len(verdicts.splitlines()) == 4
    assert "is ahead of" in verdicts
