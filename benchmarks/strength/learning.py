"""The example of docs/learning.md, whole: trains the policy, then plays it through the broker on new scenarios.

It needs `make torch peers`.
"""

import argparse
import contextlib
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import negobus
from benchmarks.peers import PORTS
from negobus import run

EXAMPLE = Path(__file__).parents[2] / "examples/learning"
TRAINED = {"agent": f"{EXAMPLE}/trained.py", "label": "trained"}
NEVER_MET = [PORTS[name] for name in ("Atlas3", "ParsAgent", "AgentX")]
TERMS = {"steps": 20, "fresh_reservations": True, "seed": 1, "progress": False}


def train():
    negobus("scenario", "generate", "additive", "--count=200", "--seed=1", "--out=seen")
    subprocess.run([sys.executable, EXAMPLE / "train.py", "seen"], check=True)


def show(title, played):
    print(title)
    for line in played.leaderboard():
        print(f"  {line['agent']}: advantage {line['advantage']:.3f}, {line['faults']} faults")
    for pair in played.comparisons():
        interval = f"{pair['difference']:.3f} ({pair['low']:.3f} to {pair['high']:.3f})"
        print(f"  {pair['agent']} leads {pair['other']} by {interval}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, help="work here, and use its policy.zip if it has one")
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(parser.parse_args().folder or scratch):
        if not Path("policy.zip").exists():
            train()
        if not Path("unseen").exists():
            negobus("scenario", "generate", "additive", "--count=50", "--seed=2", "--out=unseen")
        show("Against linear", run.tournament([TRAINED, "linear"], "unseen", **TERMS))
        rivals, fewer = [TRAINED, "linear", "boulware"], sorted(Path("unseen").iterdir())[:20]
        played = run.tournament(rivals, fewer, opponents=NEVER_MET, **TERMS)
        show("Against opponents that it never met", played)


if __name__ == "__main__":
    main()
