"""A class of simulated students in one `negobus classroom`: how long a move takes to reach the other page.

Each student makes the requests that a phone makes: it joins, holds its seat's stream open, asks what its draft
is worth, and sends it. A move's delay runs from just before its request until the partner has read its turn.
"""

import argparse
import asyncio
import json
import random
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import psutil

from benchmarks.browser import address
from benchmarks.harness import negobus, running


class Client:
    """HTTP/1.0, so that an answer ends with its connection and a stream comes in plain lines."""

    def __init__(self, port):
        self._port = port

    async def _send(self, method, path, body, token):
        reader, writer = await asyncio.open_connection("127.0.0.1", self._port, limit=2**22)
        head = f"{method} {path} HTTP/1.0\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n"
        writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
        status = int((await reader.readuntil(b"\r\n\r\n")).split()[1])
        return status, reader, writer

    async def post(self, path, token="none", **fields):
        """Tries again when told to slow down, as the page does."""
        while True:
            status, reader, writer = await self._send("POST", path, json.dumps(fields), token)
            reply = json.loads(await reader.read())
            writer.close()
            if status != 429:
                assert status == 200, reply
                return reply
            await asyncio.sleep(random.uniform(1, 4))

    async def events(self, path, token="none"):
        _, reader, writer = await self._send("GET", path, "", token)
        try:
            async for line in reader:
                if line.startswith(b"event: "):
                    yield line[7:].strip().decode(), json.loads((await reader.readline())[6:])
        finally:
            writer.close()


async def student(client, name, code, think, sent, delays):
    link = (await client.post("/api/join", code=code, name=name))["link"]
    played = -1
    async for event, view in client.events(f"{link}api/seat"):
        if event == "seat" and view["end"]:
            return
        if event != "seat" or not view["turn"] or view["turn"]["turn"] == played:
            continue
        id, played = view["id"], view["turn"]["turn"]
        if played:
            delays.append(time.perf_counter() - sent.pop((id, played - 1)))
        await asyncio.sleep(random.uniform(0, 2 * think))
        draft = await client.post(f"{link}api/appraise", id=id, target=random.random())
        action = "offer" if view["can_offer"] else "accept"
        sent[id, played] = time.perf_counter()
        await client.post(f"{link}api/move", id=id, turn=played, action=action, outcome=draft["outcome"])


async def lecturer(client, token, students, marks):
    """Watches the overview throughout, and starts the round once everyone is there."""
    async for event, overview in client.events("/api/class", token):
        if event != "overview":
            continue
        if "started" not in marks and sum(each["present"] for each in overview["students"]) == students:
            marks["started"] = time.perf_counter()
            await client.post("/api/class/start", token, round=1)
        if overview["stored"] == students // 2:
            return


async def hold(lecturer_link, join_link, students, think):
    client, code = Client(urlsplit(join_link).port), join_link.rpartition("/")[2]
    sent, delays, marks, began = {}, [], {}, time.perf_counter()
    everyone = (student(client, f"Student {n}", code, think, sent, delays) for n in range(students))
    await asyncio.gather(lecturer(client, lecturer_link.partition("=")[2], students, marks), *everyone)
    return np.array(delays), marks["started"] - began, time.perf_counter() - marks["started"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=200, help="an even number")
    parser.add_argument("--steps", type=int, default=10)
    parser.add_argument("--think", type=float, default=1.0, help="the mean seconds before each move")
    parser.add_argument("--broker", default="mosquitto", choices=("mosquitto", "amqtt"))
    options = parser.parse_args()
    if options.students % 2:
        parser.error("--students must be even")
    with tempfile.TemporaryDirectory() as folder:
        run = Path(folder, "run")
        terms = "--scenario=job_offer", f"--steps={options.steps}", f"--max-students={options.students}"
        with running("classroom", *terms, f"--broker={options.broker}", "--port=0", "--out", run) as command:
            links = address(command), address(command)
            delays, joining, playing = asyncio.run(hold(*links, options.students, options.think))
            own = psutil.Process(command.pid)
            processes = [own, *own.children()]
            megabytes = sum(process.memory_info().rss for process in processes) / 1e6
            cpu = sum(own.cpu_times()[:2])
        rows = [json.loads(line) for line in negobus("results", run, "--json").stdout.splitlines()]
    assert [row["ending"] for row in rows] == ["agreement"] * (options.students // 2)
    median, p99, worst = 1000 * np.percentile(delays, [50, 99, 100])
    print(f"{options.students} students joined from one address in {joining:.0f} s")
    print(f"{len(delays):,} offers in {playing:.1f} s, and {len(rows)} deals stored")
    print(f"To the other page: median {median:.1f} ms, 99th percentile {p99:.1f} ms, worst {worst:.1f} ms")
    print(f"{len(processes)} processes hold {megabytes:.0f} MB. The command used {cpu:.1f} s of CPU")


if __name__ == "__main__":
    main()
