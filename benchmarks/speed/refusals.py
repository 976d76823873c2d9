"""The time and memory that it takes to refuse huge files, past the limits and just within them.

python -m benchmarks.speed.refusals
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

TARGET_SECONDS = 2
TARGET_MB = 300

DEEP = ".a" * 28
ROOT = "negotiation_template"
FILES = {
    "120,000 deep headers": ("scenario.toml", "", f"[k%{DEEP}]\n", 120_000, ""),
    "750,000 flat headers": ("scenario.toml", "", "[k%]\n", 750_000, ""),
    "99,000 flat headers": ("scenario.toml", "", "[k%]\n", 99_000, ""),
    "299,000 keys": ("scenario.toml", "", "k%=1\n", 299_000, ""),
    "999,000 numbers": ("scenario.toml", "a=[", "1.5,", 999_000, "]"),
    "3,200,000 JSON lists": ("a.json", "[", "[[[[]]]],", 800_000, "1]"),
    "1,500,000 JSON texts": ("a.json", "[", '"ab",', 1_500_000, "1]"),
    "149,000 XML tags": ("d.xml", f"<{ROOT}>", '<a b="1" c="2"/>', 149_000, f"</{ROOT}>"),
    "1,000,000 XML attributes": ("d.xml", f"<{ROOT} ", 'b="1" ', 1_000_000, "/>"),
    "700,000 YAML keys": ("a.yml", "", "k%: 1\n", 700_000, ""),
}
"""The file's name, its start, a piece in which % is a counter, the number of pieces, and its end."""


def refuse(name: str, start: str, piece: str, count: int, end: str) -> tuple[float, float]:
    """The CPU seconds and peak MB of the whole command."""
    with TemporaryDirectory() as folder:
        with Path(folder, name).open("w") as file:
            file.write(start)
            file.writelines(piece.replace("%", f"{i:x}") for i in range(count))
            file.write(end)
        for profile in ("p.xml", "q.xml") if name.endswith(".xml") else ():
            Path(folder, profile).write_text("<utility_space/>")
        command = [sys.executable, "-m", "negobus_services.cli", "scenario", "show", folder]
        process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 2, f"{name} was not refused"
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


if __name__ == "__main__":
    print(f"Targets: {TARGET_SECONDS} s and {TARGET_MB} MB")
    for title, file in FILES.items():
        seconds, megabytes = refuse(*file)
        print(f"{title:26}{seconds:5.1f} s{megabytes:5.0f} MB", flush=True)
