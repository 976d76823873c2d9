"""A class of 40 teams, handed in as students do: 30 that are sound, and ten that are broken or greedy.

The greedy ones stop by themselves a little past the sandbox's limits, so they do no harm without it.
"""

import shutil
import zipfile
from pathlib import Path
from textwrap import indent

AGENTS = Path(__file__).parents[1] / "agents"

CONCEDER = """\
from negobus import Accept, Agent, Offer
{imports}

class Bot(Agent):
    def respond(self, turn):
{first}
        best = self.utility.maximum
        target = best - (best - self.reservation) * turn.progress ** {power}
        target = max(self.reservation, target + self.rng.normal(0, 0.02))
        if turn.offer is not None and self.utility(turn.offer) >= target:
            return Accept()
        return Offer(self.utility.at_least(min(target, best)))
"""

NEGMAS = """\
from negmas.sao import AspirationNegotiator


class Aspirant(AspirationNegotiator):
    def __init__(self, **options):
        super().__init__(aspiration_type={power}, **options)
"""


def agent(power=3, imports="", first=""):
    """`first` is what it does at the start of each turn."""
    return CONCEDER.format(power=power, imports=imports, first=indent(first, " " * 8))


BAD = {
    "syntax": agent(first="if turn.step > 3"),
    "no library": agent(imports="import a_library_that_nobody_has"),
    "slow import": agent(imports="import time\ntime.sleep(600)"),
    "loops": agent(imports="import time", first="end = time.time() + 600\nwhile time.time() < end: pass"),
    "raises": agent(first="1 / (turn.step - 5)"),
    "exits": agent(imports="import os", first="if turn.step == 2: os._exit(3)"),
    "memory": agent(imports="HELD = []", first="if not HELD: HELD.append(b'x' * 700_000_000)"),
    "log": agent(imports="LEFT = [400]", first="if LEFT[0]: LEFT[0] -= 1; print('x' * 100_000)"),
    "processes": agent(
        imports="import subprocess\nKIDS = []",
        first="while len(KIDS) < 100: KIDS.append(subprocess.Popen(['sleep', '60']))",
    ),
    "disk": agent(
        imports="import tempfile\nKEPT = tempfile.TemporaryFile()",
        first="while KEPT.tell() < 100_000_000: KEPT.write(bytes(1_000_000))",
    ),
}


def write_sound(folder, count=30):
    for number in range(count):
        name, power = f"team {number + 1:02}", round(0.5 + number * 0.3, 1)
        _FORMS[number % len(_FORMS)](folder, name, power)


def write_bad(folder):
    for name, code in BAD.items():
        _write(folder, {f"bad {name}.py": code})


def _write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def _zip(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)


def _one_file(folder, name, power):
    _write(folder, {f"{name}.py": agent(power)})


def _with_helper_and_data(folder, name, power):
    helper = "POWER = float(open('data/power.txt').read())"
    files = {
        "bot.py": agent("POWER", "from helper import POWER"),
        "helper.py": helper,
        "data/power.txt": str(power),
    }
    _write(folder / name, files)


def _from_a_mac(folder, name, power):
    files = {"My Agent/my agent.py": agent(power), "__MACOSX/My Agent/._my agent.py": "\0\5\26\7"}
    _zip(folder / f"{name}.zip", files | {"My Agent/.DS_Store": "", "My Agent/report.pdf": "%PDF"})


def _package(folder, name, power):
    files = {"src/bot/__init__.py": "", "src/bot/core.py": agent("POWER", "from .settings import POWER")}
    _zip(
        folder / f"{name}.zip",
        files | {"src/bot/settings.py": f"POWER = {power}", "requirements.txt": "numpy\n"},
    )


def _with_manifest(folder, name, power):
    _write(
        folder / name, {"old.py": agent(1), "new.py": agent(power), "negobus.toml": 'agent = "new.py:Bot"'}
    )


def _from_moodle(folder, name, power):
    (folder / name).mkdir()
    _zip(folder / name / "final (2).zip", {"final\\agent.py": agent(power).replace("\n", "\r\n")})


def _negmas(folder, name, power):
    _zip(folder / f"{name}.zip", {"myagent/myagent.py": NEGMAS.format(power=power)})


def _in_c(folder, name, _):
    shutil.copytree(AGENTS / "c", folder / name)


def _in_shell(folder, name, _):
    shutil.copytree(AGENTS / "shell", folder / name)


_IN_PYTHON = [_one_file, _with_helper_and_data, _from_a_mac, _package, _with_manifest, _from_moodle]
_FORMS = [*_IN_PYTHON, _negmas, _in_c, _in_shell, *_IN_PYTHON]
