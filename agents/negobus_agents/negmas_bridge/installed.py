"""The NegMAS negotiators that are installed, by name.

Importing their packages takes seconds, and for one of them loads TensorFlow. So this reads each package's index
of its agents as text, and imports nothing.
"""

import ast
import re
from importlib.util import find_spec
from pathlib import Path

from negobus_agents.negmas_bridge.loading import PREFIX

# These two packages' indexes also hold base classes and wrappers, which cannot play by themselves.
_NEGMAS = """
    Aspiration BoulwareTB LinearTB ConcederTB TimeBased TimeBasedConceding Hybrid
    FirstOfferOrientedTB LastOfferOrientedTB BestOfferOrientedTB
    AdditiveFirstFollowingTB AdditiveLastOfferFollowingTB AdditiveParetoFollowingTB
    MultiplicativeFirstFollowingTB MultiplicativeLastOfferFollowingTB MultiplicativeParetoFollowingTB
    NaiveTitForTat NiceTitForTat MiCRO FastMiCRO CAB CAN CAR WAB WAN WAR
    Tough TopFraction LimitedOutcomes Nice Random RandomAlwaysAccepting
"""
_ANL = ("Boulware", "Linear", "Conceder", "NaiveTitForTat", "MiCRO", "NashSeeker", "RVFitter")


def installed_negotiators() -> dict[str, list[str]]:
    """Each group's title, and its negotiators as AGENTs. Groups that are not installed are left out."""
    if not _text("negmas", "__init__.py"):
        return {}
    standard = _ANL if _text("anl", "anl2024/negotiators/builtins/__init__.py") else ()
    groups = {
        "NegMAS's own": [f"negmas.sao.{name}Negotiator" for name in _NEGMAS.split()],
        "ANL's standard agents": [f"anl.anl2024.negotiators.builtins.{name}" for name in standard],
        "ANL 2024 entries": _imported("anl_agents", "agents.py", "anl_agents.anl2024."),
        "ANL 2026 entries": re.findall(
            r'"(anl_agents\.anl2026\.[\w.]+)"', _text("anl_agents", "registry.py")
        ),
        "Ports of Genius agents": _imported(
            "negmas_genius_agents", "__init__.py", "negmas_genius_agents.negotiators."
        ),
    }
    return {title: [PREFIX + name for name in names] for title, names in groups.items() if names}


def _imported(package: str, file: str, prefix: str) -> list[str]:
    """The full names of what the file imports from the modules that begin with `prefix`."""
    return [
        f"{node.module}.{alias.name}"
        for node in ast.parse(_text(package, file)).body
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith(prefix)
        for alias in node.names
    ]


def _text(package: str, file: str) -> str:
    """A file of the package, or nothing if it is not installed."""
    spec = find_spec(package)
    path = Path(spec.origin).parent / file if spec and spec.origin else None
    return path.read_text("utf-8") if path and path.is_file() else ""
