"""Runs the docs' examples: each page's `python` blocks and the `$ ` lines of its `console` blocks, in order.

A Python block that begins with `# name.py` is also saved under that name, as is a LaTeX block that begins with
`% name.tex`. Lines of output that a console block shows must be printed; `...` stands for any that it leaves out.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from negobus_services.system import extras
from tests.harness import ROOT, needs

PAGES = [*ROOT.glob("*.md"), *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|latex|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PRELUDE = """
import pathlib, subprocess

def _python(code, space={"__name__": "__main__"}):
    first = code.split("\\n")[0]
    if first.startswith("# ") and first.endswith(".py"):
        pathlib.Path(first[2:]).write_text(code)
    exec(compile(code, first, "exec"), space)

def _shell(command, shown):
    done = subprocess.run(command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == 0, (command, done.stdout)
    printed = " ".join(done.stdout.split())
    for line in shown:
        assert " ".join(line.split("...")[0].split()) in printed, (command, line, done.stdout)
"""


def script(page):
    calls = []
    for language, body in BLOCK.findall(page.read_text()):
        if language == "python":
            calls.append(f"_python({body!r})")
            continue
        if language == "latex":
            calls.append(f"pathlib.Path({body.split()[1]!r}).write_text({body!r})")
            continue
        for session in re.split(r"^\$ ", body.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
            command, *shown = session.splitlines()
            calls.append(f"_shell({command!r}, {shown!r})")
    return "\n".join(calls)


def case(page):
    typesets = needs(shutil.which("pdflatex") and not extras.missing("plot"), "pdflatex and the plot extra")
    return pytest.param(page, id=page.name, marks=[typesets] if "pdflatex" in script(page) else [])


@pytest.mark.parametrize("page", [case(page) for page in PAGES if script(page)])
def test_the_examples_run(page, tmp_path):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        [sys.executable, "-c", PRELUDE + script(page)],
        cwd=tmp_path,
        env=os.environ | {"PATH": path, "COLUMNS": "120"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-4000:]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
