"""Places orders while every service, the client included, is killed and stopped. No order may buy twice or be lost.

Each blow falls while a burst of orders is being played. A client that was killed is given its unanswered orders
again, and some that it has answered, whose answers must not change.
"""

import argparse
import asyncio
import contextlib
import json
import random
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from pathlib import Path

import msgspec
from msgspec.structs import replace

from benchmarks.harness import COMMAND
from benchmarks.speed.blows import Tally, stay_stopped
from benchmarks.standing import SELLERS, Services, wait_for
from negobus import Client, InputError
from negobus.scenarios import load_sides
from negobus_services.runs.store import Store

STEPS = 4
LONGEST_STOP = 17.0
"""Past the keep-alive, so that the broker drops the process."""


async def place_orders(folder, broker):
    """The client: reads an order's number on each line, and prints how it ended. Every tenth is too dear to agree."""
    usual = load_sides(folder / "buyer.toml")
    too_dear = replace(usual, issues=(replace(usual.issues[0], low=125), usual.issues[1]))

    async def place(number):
        scenario = usual if number % 10 else too_dear
        order = await client.order(str(number), scenario, "buyer", list(SELLERS), steps=STEPS)
        print(msgspec.json.encode(order).decode(), flush=True)

    lines = asyncio.StreamReader()
    await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(lines), sys.stdin)
    async with Client("shop", broker=broker) as client, asyncio.TaskGroup() as tasks:
        async for line in lines:
            tasks.create_task(place(int(line)))


class Shop(Services):
    """The services, with the client as one more."""

    def __init__(self, folder, rng):
        super().__init__(folder, referees=2)
        self.rng, self.placed = rng, 0
        self.answers, self.changed = {}, []

    def start(self, name):
        if name != "client":
            super().start(name)
            return
        command = [sys.executable, "-m", __spec__.name, "--client", self.folder, self.broker.url]
        with (self.folder / "client.log").open("a") as log:
            client = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, bufsize=0
            )
        self.processes[name] = client
        threading.Thread(target=self._read, args=[client], daemon=True).start()
        answered = set(self.answers)
        again = self.rng.sample(sorted(answered), min(len(answered), 20))
        self._tell([*(number for number in range(self.placed) if number not in answered), *again])

    def place(self, up_to):
        numbers, self.placed = range(self.placed, up_to), up_to
        self._tell(numbers)

    def revive(self):
        """As a supervisor would. A service exits if it starts while the broker is away."""
        for name, process in self.processes.items():
            if process.poll() is not None:
                if process.returncode != 2:
                    raise RuntimeError(f"{name} ended with {process.returncode}: see its log")
                self.start(name)

    def _tell(self, numbers):
        with contextlib.suppress(BrokenPipeError):
            self.processes["client"].stdin.write("".join(f"{number}\n" for number in numbers).encode())

    def _read(self, client):
        with open(client.stdout.fileno(), closefd=False) as lines:
            for order in (json.loads(line) for line in lines if line.endswith("\n")):
                if self.answers.setdefault(int(order["key"]), order) != order:
                    self.changed.append(order["key"])


def disturb(shop, orders, blows):
    """Place at least so many orders, and go on until so many blows have fallen in play."""
    rng, tally = shop.rng, Tally()
    deeds = [(deed, name) for deed in ("kill", "stop") for name in shop.processes]
    longest_wait = 0.3  # it follows the time that a burst takes, so that the blows fall all through one
    while tally.in_play.total() < blows:
        if playing := rng.random() < 0.8:  # the others fall during a recovery
            wait_for(lambda: len(shop.answers), shop.placed, shop.revive)
            wait_for(shop.recorded, shop.placed * len(SELLERS), shop.revive)
        shop.revive()
        shop.place(shop.placed + max(1, orders // blows))
        time.sleep(rng.uniform(0, longest_wait))
        if len(shop.answers) == shop.placed:
            longest_wait *= 0.7
            continue
        longest_wait = min(0.3, longest_wait * 1.05)
        deed, name = min(rng.sample(deeds, len(deeds)), key=tally.in_play.__getitem__)
        if playing:
            tally.in_play[deed, name] += 1
        else:
            tally.others += 1
        if deed == "kill":
            shop.kill(name)
            shop.start(name)
        else:
            shop.processes[name].send_signal(signal.SIGSTOP)
            stay_stopped(shop.processes[name], rng, LONGEST_STOP)
    wait_for(lambda: len(shop.answers), shop.placed, shop.revive)
    wait_for(shop.recorded, shop.placed * len(SELLERS), shop.revive)
    return tally


def problems(shop):
    """What the client was told must be what the recorder holds, once, with one deal for each order that can agree."""
    held = defaultdict(list)
    with Store(shop.history) as store:
        for row in list(store.rows()):
            held[row.key].append((store.trace(row.id).wire_id, row.ending, row.agreement))
    yield from (f"the answer to order {key} changed" for key in shop.changed)
    for key, order in shop.answers.items():
        if len(order["deals"]) != bool(key % 10):
            yield f"order {key} has {len(order['deals'])} deals"
        for one in order["negotiations"].values():
            if (rows := held.pop(one["key"], [])) != [(one["id"], one["ending"], one["agreement"])]:
                yield f"the client was told {one}, and the recorder holds {rows}"
    yield from (f"nobody asked for {key}" for key in held)


def soak(folder, orders, blows, rng):
    with Shop(folder, rng) as shop:
        shop.start("client")
        shop.place(1)
        wait_for(shop.recorded, len(SELLERS), shop.revive)
        tally = disturb(shop, orders, blows)
    tally.compared, tally.differences = shop.recorded(), list(problems(shop))
    verifying = subprocess.run([*COMMAND, "verify", shop.history], capture_output=True, text=True)
    if verifying.returncode:
        tally.differences.append(verifying.stdout + verifying.stderr)
    return tally


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--orders", type=int, default=10_000, help="at least so many")
    parser.add_argument("--kills", type=int, default=300, help="kills and stops in play")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="an empty folder, in which the recording and the logs stay")
    parser.add_argument("--client", nargs=2, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.client:
        try:
            asyncio.run(place_orders(Path(given.client[0]), given.client[1]))
        except InputError as error:
            print(error, file=sys.stderr)
            sys.exit(2)
        sys.exit()
    with contextlib.nullcontext(given.keep) if given.keep else tempfile.TemporaryDirectory() as scratch:
        tally = soak(Path(scratch).absolute(), given.orders, given.kills, random.Random(given.seed))
    print(tally, *tally.differences[:20], sep="\n")
    sys.exit(bool(tally.differences))
