"""Installs the last commit as a user does, and does each main job with it: `python .ci/installs.py PYTHON...`.

Each PYTHON gets two environments outside the checkout, one from a wheel and one from a git URL, with no extras and no
constraints. That takes minutes, so it is not part of `.ci/run`. The contest needs Linux and bubblewrap.
"""

import argparse
import os
import re
import shlex
import socket
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAIR = "--agent boulware --agent linear --scenario job_offer --steps 10"
JOBS = {
    "--version": "negobus",
    "demo": "Deal after",
    f"tournament {PAIR} --out run": "boulware",
    f"tournament {PAIR} --broker amqtt --out run-on-amqtt": "boulware",
    "verify run": "Verified",
    "report run --out report.html": "report.html",
    "plot run --out ranks.pdf": "ranks.pdf",
    "new teams/ann": "negobus check",
    "new teams/bob --language shell": "negobus check",
    "tournament --submissions teams --scenario job_offer --steps 5 --out contest": "ann",
    "feedback contest --out feedback": "marks.csv",
    "play renting closer --scenario job_offer --rules anl2024 --steps 10 --out asked": "Pareto",
    "trace asked 0 --all": "renting puts the opponent's reservation value at",
    "play scout ava --scenario job_offer --steps 10 --out learned": "Pareto",
    "new prompted --language prompt": "negobus play",
}
"""Each command, with words that it must print."""
PROMPTED = 'llm:prompted/prompt.md{"model": "any", "url": "http://ADDRESS/v1"}'
NEED_AN_EXTRA = {
    f"tournament {PAIR} --dask tcp://ADDRESS --out spread": "the extra `cluster`",
    f"play '{PROMPTED}' linear --scenario job_offer": "the extra `llm`",
    "mcp http://ADDRESS/seat/x/": "the extra `mcp`",
    "play negmas:negmas.sao.AspirationNegotiator linear --scenario job_offer": "NegMAS",
    "serve openenv --scenario job_offer --opponent linear --port 0": "the extra `openenv`",
    "predictor train asked --out model": "the extra `train`",
}
"""Each command, with what its refusal must say that it needs. ADDRESS is a port of ours where nothing listens."""
AN_ENVIRONMENT = "from negobus.envs import gym_env; gym_env('job_offer', 'linear')"


def run(*words, code=0, **options):
    done = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)
    if done.returncode != code:
        sys.exit(f"{shlex.join(map(str, words))} ended with {done.returncode}:\n{done.stdout}")
    return done.stdout


def expect(words, printed):
    if words not in printed:
        sys.exit(f"{words!r} is missing from:\n{printed}")


def install(python, source, folder):
    """Gives the folder of the environment's programs."""
    run(python, "-m", "venv", folder / "venv")
    pip, wanted = (
        folder / "venv/bin/pip",
        f"git+{ROOT.as_uri()}@{run('git', 'rev-parse', 'HEAD', cwd=ROOT).strip()}",
    )
    if source == "wheel":
        run(pip, "wheel", "--no-deps", "--wheel-dir", folder, wanted)
        (wanted,) = folder.glob("*.whl")
    run(pip, "install", "--no-compile", wanted)
    return pip.parent


def check_static_files(negobus, folder):
    """The monitor must serve every file that the commit has for the pages, byte for byte."""
    static = "services/negobus_services/web/static"
    command = [negobus, "monitor", "run", "--port=0"]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as monitor:
        try:
            address = next(
                found[0] for line in monitor.stderr if (found := re.search(r"http://[\d.:]+", line))
            )
            browser = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            expect("<html", browser.open(address).read().decode())
            for name in run("git", "ls-tree", "-r", "--name-only", f"HEAD:{static}", cwd=ROOT).split():
                committed = subprocess.check_output(["git", "show", f"HEAD:{static}/{name}"], cwd=ROOT)
                if browser.open(f"{address}/static/{name}").read() != committed:
                    sys.exit(f"{name} is not served as it was committed")
        finally:
            monitor.kill()


def check(programs, folder):
    negobus = programs / "negobus"
    for command, words in JOBS.items():
        expect(words, run(negobus, *shlex.split(command), cwd=folder))
    for played in ("run", "contest", "asked", "learned"):
        for row in run(negobus, "results", played, "--json", cwd=folder).splitlines():
            expect('"fault":null', row.replace(" ", ""))
    check_static_files(negobus, folder)
    with socket.socket() as dead_end:
        dead_end.bind(("127.0.0.1", 0))
        for command, extra in NEED_AN_EXTRA.items():
            words = shlex.split(command.replace("ADDRESS", f"127.0.0.1:{dead_end.getsockname()[1]}"))
            expect(f"needs {extra}", run(negobus, *words, code=2, cwd=folder))
    expect("needs the extra `rl`", run(programs / "python", "-c", AN_ENVIRONMENT, code=1, cwd=folder))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pythons", nargs="+", metavar="PYTHON")
    parser.add_argument("--only", choices=["wheel", "git"])
    given = parser.parse_args()
    os.environ.pop("PYTHONPATH", None)
    for python in given.pythons:
        for source in [given.only] if given.only else ["wheel", "git"]:
            with tempfile.TemporaryDirectory() as scratch:
                check(install(python, source, Path(scratch)), Path(scratch))
            print(f"{run(python, '--version').strip()}, from {source}: all is well", flush=True)
