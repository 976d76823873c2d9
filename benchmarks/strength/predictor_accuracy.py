"""The shipped model's accuracy against the field, and that of models which never met their opponents.

    python -m benchmarks.strength.predictor_accuracy WORK [known] [unseen] [times]

WORK is the folder of predictor_model.py, which must have run for `unseen` and `times`. The same command
resumes. Every estimate is made at 95% of the steps, on scenarios that its model was not trained on.
"""

import sys
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.peers import FIELD, FINALISTS
from benchmarks.training.predictor_model import SECOND_EPOCHS
from benchmarks.training.predictor_runs import (
    FIELD_RUNS,
    FIRST_PHASE,
    FOLDS,
    RENTING_RUNS,
    TEST_RUNS,
    Run,
    play,
)
from negobus_services.cli.predictor import accuracy_table
from negobus_services.predictor.model import Model
from negobus_services.predictor.training.dataset import Dataset, build
from negobus_services.predictor.training.evaluation import Trial, accuracy, grouped, run_examples, trials
from negobus_services.runs.store import Store
from negobus_services.system.output import out


def tried(model: Model, work: Path, runs: list[Run], opponents: list[str]) -> list[Trial]:
    found: list[Trial] = []
    for run in runs:
        if present := [name for name in opponents if f"{name}={FIELD[name]}" in run.entrants]:
            with Store(play(run, work)) as store:
                found += trials(model, run_examples(store, [0.95], present))
    return found


@cache
def training_set(work: Path) -> Dataset:
    with ExitStack() as stack:
        runs = FIRST_PHASE + FIELD_RUNS + RENTING_RUNS
        return build([stack.enter_context(Store(work / run.name)) for run in runs])


def second_phase(work: Path, name: str, without: list[str], response_times: bool = False) -> Model:
    from negobus_services.predictor.training.fitting import Recipe, train

    data = training_set(work)
    (work / name).mkdir(exist_ok=True)
    recipe = Recipe(SECOND_EPOCHS, response_times=response_times, start_from=work / "phase-1")
    train(data.where(~np.isin(data.opponent, without) & ~np.isin(data.asker, without)), work / name, recipe)
    return Model(work / name / "model.onnx")


def known(work: Path) -> None:
    print("Targets: error at most 0.10, 77 to 85% covered, at least 25% narrow.")
    by_steps = {
        steps: tried(Model(), work, [run for run in TEST_RUNS if run.steps == steps], list(FIELD))
        for steps in (10, 100, 1000)
    }
    found = [trial for some in by_steps.values() for trial in some]
    out.print(accuracy_table("steps", [(str(steps), accuracy(some)) for steps, some in by_steps.items()]))
    out.print(accuracy_table("asker", list(grouped(found, "asker").items())))
    out.print(accuracy_table("opponent", [*grouped(found, "opponent").items(), ("all", accuracy(found))]))


def unseen(work: Path) -> None:
    print("Targets: error under the constant's and no more than the rule's, at least 72% covered.")
    found = []
    for number, fold in enumerate(FOLDS):
        twin = ["renting"] if "AgentRenting2024" in fold else []
        model = second_phase(work, f"fold-{number}", fold + twin)
        found += tried(model, work, FIELD_RUNS + RENTING_RUNS + TEST_RUNS, fold)
    finalists = [trial for trial in found if trial.opponent in FINALISTS]
    out.print(accuracy_table("asker", list(grouped(found, "asker").items())))
    out.print(accuracy_table("asker of finalists", list(grouped(finalists, "asker").items())))
    out.print(accuracy_table("opponent", [*grouped(found, "opponent").items(), ("all", accuracy(found))]))


def times(work: Path) -> None:
    models = {"without": Model(), "with": second_phase(work, "response-times", [], response_times=True)}
    rows = [(name, accuracy(tried(model, work, TEST_RUNS, list(FIELD)))) for name, model in models.items()]
    out.print(accuracy_table("response times", rows))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (known, unseen, times)}
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(parts):
        sys.exit(__doc__)
    for name in sys.argv[2:] or parts:
        parts[name](Path(sys.argv[1]))
