"""The page that `scenario show --plot` writes, in a browser."""

import pytest
from msgspec.structs import replace

from negobus.scenarios.generators import additive
from negobus_services.analysis.scenario.page import write_plot
from negobus_services.analysis.scenario.summary import Summary
from tests.browser import CHROMIUM, assert_accessible, assert_fits, needs_axe
from tests.harness import needs

ODD_NAME = r"_$\nosuch{$ <b>& 買い手 #010101"


@needs(CHROMIUM, "Chromium")
@needs_axe
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seats", [2, 4])
def test_a_scenarios_page_shows_any_name_and_is_readable_on_a_phone_in_the_dark(page, seats, tmp_path):
    scenario = next(additive(1, 1, issues=2, values=3, seats=seats))
    profiles = replace(scenario.profiles[0], name=ODD_NAME), *scenario.profiles[1:]
    write_plot(Summary(replace(scenario, profiles=profiles)), tmp_path / "space.html")
    page.emulate_media(color_scheme="dark")
    page.goto((tmp_path / "space.html").as_uri())
    assert ODD_NAME in page.inner_text(".drawn .across")
    numbers = page.eval_on_selector("svg text", "text => getComputedStyle(text).fill")
    assert numbers == page.eval_on_selector(".note", "note => getComputedStyle(note).color")
    assert_fits(page, screens=[(320, 600), (440, 800), (600, 800), (1366, 650)])
    assert_accessible(page)
