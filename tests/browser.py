"""Headless Chromium for the tests."""

import contextlib
import re
import shutil

from playwright.sync_api import sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextlib.contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)
        try:
            yield browser
        finally:
            browser.close()


def address(process):
    """The next address that a command prints on standard error."""
    printed = ""
    for line in process.stderr:
        printed += line
        if found := re.search(r"http://\S+", line):
            return found[0]
    raise AssertionError(f"the command printed no address: {printed}")
