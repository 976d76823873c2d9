"""A recording's latest deals. Where pay-offs are private, the terms that were agreed are what there is to see."""

from collections import deque
from xml.etree.ElementTree import Element

from negobus_services.analysis.formats.markup import Child, card, name_tag, node, table
from negobus_services.analysis.wording import outcome_text
from negobus_services.runs.recordings import RecordedRow
from negobus_services.runs.store import Store

MOST_DEALS = 50


def latest_deals(store: Store) -> Element | None:
    agreed = (row for row in store.rows() if isinstance(row, RecordedRow) and row.agreement)
    lines: list[list[Child]] = [
        [
            f"#{row.id}",
            row.ended_at[:19].replace("T", " "),
            name_tag(row.key),
            " and ".join(row.agents),
            outcome_text(row.agreement or {}),
        ]
        for row in reversed(deque(agreed, MOST_DEALS))
    ]
    grid = table(["Id", "Ended (UTC).wide.range", "Key.name", "Between.wrap", "Agreement.wrap.reason"], lines)
    more = node("p.note", "`negobus results --csv` has them all.") if len(lines) == MOST_DEALS else None
    return card("deals", "Latest deals", "the newest first", grid, more) if lines else None
