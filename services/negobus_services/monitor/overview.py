"""What the overview page is sent. A spectator's is built from public fields, never cut from the organiser's."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

from negobus_schemas.watch import Glance
from negobus_services.monitor.archive import Archive
from negobus_services.monitor.source import SURVEY_SECONDS, Source
from negobus_services.monitor.tally import Tally
from negobus_services.monitor.web import Signal
from negobus_services.results.wording import facts

PAGE = 15
MOST_FAULTS = 50
MOST_PLAYING = 6
MOST_PLAYING_ALONE = 50
MOST_PEERS = 500
MOST_IN_MATRIX = 16


async def overview_events(
    source: Source, organiser: bool, closing: Signal
) -> AsyncIterator[tuple[str, object]]:
    shown: dict[str, Any] = {"playing": []}
    while True:
        last = closing.fired
        if (overview := await _overview(source, organiser, last, shown["playing"])) != shown:
            shown = overview
            yield "overview", overview
        if last:
            return
        await closing.wait(SURVEY_SECONDS if source.archive or not source.folder else 0.1)


async def search(
    archive: Archive, organiser: bool, query: str, page: int, agent: str | None, opponent: str | None
) -> dict[str, Any]:
    """With `agent`, its worst come first. That order would tell a spectator of the scores."""
    names, tally = archive.names(organiser), await archive.tally(hurry=False)
    ids = await asyncio.to_thread(tally.search, query, names)
    if organiser and agent in names:
        against = names.index(opponent) if opponent in names else None
        ids = await asyncio.to_thread(tally.worst_first, ids, names.index(agent), against)
    rows = await asyncio.to_thread(archive.rows, ids[page * PAGE : (page + 1) * PAGE].tolist())
    lines = [
        {"id": row.id, "scenario": row.scenario, "ending": row.ending, "steps": row.steps}
        | {"agents": [names[entrant] for entrant in archive.plan.entrants_of(row.id)]}
        | ({"utilities": row.utilities, "advantages": row.advantages} if organiser else {})
        for row in rows
    ]
    return {"count": len(ids), "first": page * PAGE, "rows": lines}


def run_name(source: Source) -> str:
    if source.archive is not None and source.archive.plan.settings.single:
        return source.archive.plan.scenarios[0].name  # its folder is often a temporary one
    if source.folder is not None:
        return source.folder.resolve().name
    return source.connection.root if source.connection else ""


async def _overview(source: Source, organiser: bool, hurry: bool, listed: list[Any]) -> dict[str, Any]:
    archive, onlooker = source.archive, source.onlooker
    attached = onlooker is not None and onlooker.bus.connected
    tally = archive and await archive.tally(hurry or not (source.running or attached))
    stored = len(tally.ids) if tally else 0
    if archive is not None and (source.running or attached):
        stored = max(stored, await archive.stored())
    source.note_progress(stored)
    complete = archive is not None and stored == archive.plan.size
    if archive is not None and complete:
        tally = await archive.tally(hurry=True)
    live = (source.running or attached) and not complete
    count, glances = source.playing()
    most = MOST_PLAYING if archive else MOST_PLAYING_ALONE
    # A row stays until its negotiation ends, so that it can be clicked, and the youngest lasts longest.
    places = {row["reference"]: place for place, row in enumerate(listed)}
    playing = [_glance(glance, archive, organiser) for glance in reversed(glances)]
    playing.sort(key=lambda row: places.get(row["reference"], most))
    about = facts(archive.plan) if archive else ["Results appear here once the monitor has a run's folder"]
    return {
        "name": run_name(source),
        "audience": "organiser" if organiser else "spectator",
        "state": "live" if live else "stored" if archive else "waiting",
        "facts": about,
        "results": _results(archive, tally, organiser) | {"stored": stored} if archive and tally else None,
        "seconds_left": _seconds_left(source, archive.plan.size) if live and archive else None,
        "rates": list(source.rates) if live else [],
        "peers": sorted(onlooker.bus.peers)[:MOST_PEERS] if live and onlooker else [],
        "open": count,
        "playing": playing[:most],
    }


def _results(archive: Archive, tally: Tally, organiser: bool) -> dict[str, Any]:
    names = archive.names(organiser)
    leaderboard: list[Any] = tally.leaderboard
    in_matrix = organiser and 2 < len(leaderboard) <= MOST_IN_MATRIX
    faults = [(f.entrant, f.reason, f.id, f.count) for f in tally.faults]
    if not organiser:
        # Even a mean gives a private value away: in a short run, or to one who subtracts the mean before.
        name_of = dict(zip(archive.names(True), names, strict=True))
        public = sorted((-s.agreement_rate, name_of[s.agent], s.negotiations, s.faults) for s in leaderboard)
        leaderboard = [
            {"agent": agent, "agreement_rate": -rate, "negotiations": played, "faults": faulted}
            for rate, agent, played, faulted in public
        ]
        by_entrant = {entrant: [f for f in tally.faults if f.entrant == entrant] for entrant, *_ in faults}
        faults = [(e, "", min(f.id for f in own), sum(f.count for f in own)) for e, own in by_entrant.items()]
    return {
        "planned": archive.plan.size,
        "tallied": len(tally.ids),
        "steps": tally.steps,
        "endings": tally.endings,
        "leaderboard": leaderboard,
        "matchups": [(m.agent, m.opponent, m.advantage) for m in tally.matchups] if in_matrix else [],
        "fault_kinds": len(faults),
        "faults": [
            {"agent": names[entrant], "reason": reason, "id": id, "count": count}
            for entrant, reason, id, count in faults[:MOST_FAULTS]
        ],
    }


def _glance(glance: Glance, archive: Archive | None, organiser: bool) -> dict[str, Any]:
    reference, agents = glance.id, list(glance.agents)
    if archive is not None and (id := archive.id_of(glance.key)) is not None:
        reference, agents = str(id), [archive.names(organiser)[e] for e in archive.plan.entrants_of(id)]
    public = {name: getattr(glance, name) for name in ("scenario", "steps", "step_limit")}
    return {"reference": reference, "agents": agents} | public


def _seconds_left(source: Source, planned: int) -> float | None:
    (then, before, _), (now, stored, _) = source.progress[0], source.progress[-1]
    return (planned - stored) * (now - then) / (stored - before) if stored > before else None
