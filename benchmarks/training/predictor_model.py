"""Rebuilds the shipped model: plays its training runs and trains it in the paper's two phases.

    python -m benchmarks.training.predictor_model WORK

`make model` runs this. WORK keeps the runs and the checkpoints, so the same command resumes.
"""

import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.harness import COMMAND
from benchmarks.training.predictor_runs import FIELD_RUNS, FIRST_PHASE, RENTING_RUNS, play
from negobus_services.predictor.model import SHIPPED

FIRST_EPOCHS, SECOND_EPOCHS = 20, 20


def train(runs: list[Path], out: Path, *options: object) -> Path:
    subprocess.run([*COMMAND, "predictor", "train", *runs, "--out", out, *map(str, options)], check=True)
    return out / "model.onnx"


def main(work: Path) -> None:
    runs = [play(run, work) for run in FIRST_PHASE]
    first = train(runs, work / "phase-1", "--epochs", FIRST_EPOCHS)
    runs += [play(run, work) for run in FIELD_RUNS] + [play(run, work, first) for run in RENTING_RUNS]
    shutil.copy(
        train(runs, work / "phase-2", "--epochs", SECOND_EPOCHS, "--start-from", first.parent), SHIPPED
    )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
