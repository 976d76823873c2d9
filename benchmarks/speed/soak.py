"""Kills and stops the processes of every kind of run at random, and checks that no result changes.

A tournament's rows, moves and memories must be those of an undisturbed run, and so must those of its merged shards.
`groups` are the orders of `orders_soak`. The kinds are played side by side. It exits 1 after any difference or stall.
"""

import argparse
import contextlib
import math
import random
import sys
import tempfile
import traceback
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from benchmarks.speed import orders_soak, tournament_soak
from benchmarks.speed.blows import Tally

SHARES = dict.fromkeys([*tournament_soak.KINDS, "groups"], 4) | {"crowd": 1}
"""Of the blows. A crowd keeps the cores busy for as long as it plays, so it gets few."""
ORDERS_A_BLOW = 6


def soak(kind, scratch, blows, seed):
    (folder := scratch / kind).mkdir(parents=True)
    rng = random.Random(f"{kind} {seed}")
    try:
        if kind == "groups":
            return orders_soak.soak(folder, blows * ORDERS_A_BLOW, blows, rng)
        return tournament_soak.soak(kind, folder, blows, rng)
    except Exception:  # a stall, or a command that failed: the other kinds go on
        return Tally(differences=[traceback.format_exc()])


def soak_all(kinds, scratch, blows, seed):
    total, a_share = Tally(), blows / sum(SHARES[kind] for kind in kinds)
    with ThreadPoolExecutor(len(kinds)) as pool:
        jobs = {
            pool.submit(soak, kind, scratch, math.ceil(a_share * SHARES[kind]), seed): kind for kind in kinds
        }
        for job in as_completed(jobs):
            tally = job.result()
            print(f"{jobs[job]:<10}{tally}", *tally.differences[:3], sep="\n", flush=True)
            total += tally
    return total


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--kills", type=int, default=1000, help="kills and stops in play, of all kinds together"
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=SHARES, nargs="+", default=list(SHARES), help="these kinds of run")
    parser.add_argument("--keep", type=Path, help="an empty folder, in which the runs and their logs stay")
    given = parser.parse_args()
    with contextlib.nullcontext(given.keep) if given.keep else tempfile.TemporaryDirectory() as scratch:
        total = soak_all(given.only, Path(scratch).absolute(), given.kills, given.seed)
    print(f"{'total':<10}{total}")
    sys.exit(bool(total.differences))
