"""The seats that people take: one process and one page for each."""

import asyncio
from collections.abc import Mapping, Sequence

from negobus.errors import RunError
from negobus_services.launcher.stack import Stack
from negobus_services.runs.entrants import Entrant
from negobus_services.runs.store import Store
from negobus_services.system.ports import LOOPBACK, free_port, is_listening, listen
from negobus_services.tournament.hooks import Observer


def seat_people(store: Store, hosts: Sequence[list[str]], port: int | None) -> dict[str, tuple[int, int]]:
    """Each human's port and number of negotiations left, by host name. Drops a human's replicas from `hosts`."""
    plan, pages = store.plan, {}
    for index, (entrant, names) in enumerate(zip(plan.settings.entrants, hosts, strict=True)):
        if entrant.human:
            del names[2 if plan.settings.self_play else 1 :]
            games = plan.size // len(plan.pairings) * sum(index in pair for pair in plan.pairings)
            games -= sum(index in plan.entrants_of(id) for id in store.ids())
            for name in names:
                with listen(LOOPBACK, port or free_port()) as probe:
                    pages[name], port = (probe.getsockname()[1], games), None
    return pages


async def invite(
    entrants: Sequence[Entrant],
    hosts: Sequence[Sequence[str]],
    pages: Mapping[str, tuple[int, int]],
    stack: Stack,
    observer: Observer,
) -> None:
    """Give out each page's address once it can be opened."""
    for entrant, names in zip(entrants, hosts, strict=True):
        for name in names:
            port, games = pages.get(name, (0, 0))
            while games and not is_listening(port):
                if any(dead == name for dead, _ in stack.poll()):
                    raise RunError(f"the page for {entrant.title} did not start: {stack.last_log_line(name)}")
                await asyncio.sleep(0.02)
            if games:
                observer.seated(entrant.title, f"http://{LOOPBACK}:{port}/")
