"""Makes monitor.png: `python docs/screenshot.py`. It needs Chromium, and looks best with the font Inter."""

import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))

from benchmarks.browser import address, chromium
from benchmarks.harness import negobus, running

GAME = "boulware", "linear", "--scenario=job_offer", "--steps=24", "--seed=1"


def main():
    with tempfile.TemporaryDirectory() as run, chromium() as browser:
        negobus("play", *GAME, "--out", run)
        with running("monitor", run, "--port=0") as monitor:
            page = browser.new_page(viewport={"width": 1360, "height": 765}, color_scheme="dark")
            page.goto(f"{address(monitor)}negotiations/0")
            page.wait_for_selector("#status .pill")
            page.screenshot(path=Path(__file__).with_name("monitor.png"))


if __name__ == "__main__":
    main()
