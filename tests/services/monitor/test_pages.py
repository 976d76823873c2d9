"""The pages in headless Chromium."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser import CHROMIUM, address, chromium
from tests.harness import json_lines, negobus, running
from tests.services.monitor.support import MARKUP, open_gate, workshop

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")
expect.set_options(timeout=90_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def page(browser):
    """A page that must end with no console error, no dialog and no request to another host."""
    page, trouble = browser.new_page(), []
    page.set_default_timeout(90_000)
    page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
    page.on("pageerror", trouble.append)
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    own = re.compile(r"http://127\.0\.0\.1:|file:|data:")
    page.on("request", lambda request: own.match(request.url) or trouble.append(request.url))
    yield page
    assert not page.locator("img:not(.brand img)").count()
    page.close()
    assert not trouble


@pytest.fixture(scope="module")
def stored(league):
    with running("monitor", league.run, "--port=0", **league.there) as monitor:
        yield address(monitor)


def cells(page, selector):
    expect(page.locator(f"{selector} tbody tr").first).to_be_visible()
    return page.eval_on_selector_all(
        f"{selector} tbody tr", "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    )


def test_a_live_negotiation_is_followed_and_a_reload_shows_each_move_once(page, tmp_path):
    there = workshop(tmp_path)
    open_gate(tmp_path, 2)
    game = "mine.py:Gated", "hardliner", "--scenario=job_offer", "--turn-seconds=170"
    with running("play", *game, "--monitor", "--port=0", **there) as play:
        page.goto(address(play))
        caption, slider = page.locator("output"), page.get_by_role("slider")
        expect(caption).to_have_text("Step 1 · hardliner offers")
        open_gate(tmp_path, 3)
        expect(caption).to_have_text("Step 2 · hardliner offers")
        page.reload()
        expect(caption).to_have_text("Step 2 · hardliner offers")
        expect(slider).to_have_attribute("max", "6")
        page.keyboard.press("ArrowLeft")
        open_gate(tmp_path, 9)
        expect(page.locator("#verdict")).to_have_text("Deal after 6 steps")
        expect(slider).to_have_attribute("max", "11")
        expect(caption).to_have_text("Step 2 · mine.py:Gated offers")  # looking back is not interrupted
        assert play.wait() == 0


def test_a_stored_negotiation_is_replayed_and_filtered(page, league, stored):
    moves, row = json_lines("trace", league.run, 0), json_lines("results", league.run)[0]
    page.goto(f"{stored}negotiations/0#step=3&seat=1")
    caption = page.locator("output")
    expect(caption).to_have_text("Step 3 · soft offers")
    held = page.locator(".value.held:has(.seat1)")
    expect(held).to_have_text(list(moves[7]["outcome"].values()))
    expect(page.locator("#topic")).to_have_text(re.compile(r"/v1/agent/soft\.\d+/referee/referee\.\d+$"))
    expect(page.locator("#json")).to_contain_text('"turn": 7')
    picture = page.locator("canvas").first.evaluate("canvas => canvas.toDataURL()")

    page.keyboard.press("ArrowRight")
    expect(page).to_have_url(f"{stored}negotiations/0#step=4&seat=0")
    page.get_by_role("slider").fill("1")
    expect(caption).to_have_text("Step 0 · boulware offers")
    assert page.locator("canvas").first.evaluate("canvas => canvas.toDataURL()") != picture
    page.keyboard.press("Space")
    expect(caption).not_to_have_text("Step 0 · boulware offers")
    page.keyboard.press("End")
    expect(held).to_have_text(list(row["agreement"].values()))
    scores = [*row["utilities"], row["distance_to_pareto"], row["distance_to_nash"]]
    assert page.locator(".figure").all_text_contents()[:4] == [f"{score:.3f}" for score in scores]

    count = page.locator("#message-count")
    page.get_by_label("Kind of message").select_option("move")
    expect(count).to_contain_text(f"{len(moves)} of")
    page.get_by_label("Agent", exact=True).select_option("1")
    page.get_by_label("Filter the messages").fill("50K")
    matching = [m for m in moves if m["seat"] == 1 and m["outcome"]["salary"] == "50k"]
    expect(page.get_by_role("listbox").get_by_role("option")).to_have_count(len(matching))
    page.get_by_role("listbox").get_by_role("option").first.click()
    expect(caption).to_have_text(f"Step {matching[0]['step']} · soft offers")


def test_the_overview_and_the_report_give_the_numbers_of_results(page, league, stored, tmp_path):
    expected = [
        [line["agent"], f"{line['advantage']:z.3f}", f"{line['low']:z.3f} to {line['high']:z.3f}", ""]
        + [f"{line['utility']:z.3f}", f"{line['agreement_rate']:.0%}"]
        + [f"{line[key]:.3f}" for key in ("distance_to_pareto", "distance_to_nash")]
        + [str(line["faults"]), str(line["negotiations"])]
        for line in json_lines("results", league.run, "--by=agent")
    ]
    page.goto(stored)
    assert [row[1:] for row in cells(page, "#leaderboard")] == expected
    assert all(MARKUP in row[1] for row in cells(page, "#faults"))
    page.get_by_label("Search the negotiations").fill("HOSTILE fault soft")
    expect(page.locator("#found")).to_have_text("1 to 2 of 2")
    page.locator("#negotiations tbody tr").first.click()
    expect(page.locator(".alert")).to_contain_text(MARKUP)
    expect(page.locator("h1")).to_contain_text(league.label)
    expect(page.locator(".value").first).to_contain_text(MARKUP)
    assert not page.locator("main img").count()

    negobus("report", league.run, "--out", tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    assert [row[1:] for row in cells(page, "#leaderboard")] == expected
    against = {(m["agent"], m["opponent"]): m for m in json_lines("results", league.run, "--by=opponent")}
    agents = [line[0] for line in expected]
    assert cells(page, "#opponents") == [
        [a, *("–" if a == b else f"{against[a, b]['advantage']:z.3f}" for b in agents)] for a in agents
    ]
    by_scenario = json_lines("results", league.run, "--by=scenario")
    assert page.locator(".box + span").all_text_contents() == [f"{s['advantage']:z.3f}" for s in by_scenario]
    assert all(MARKUP in row[1] for row in cells(page, "#faults"))
    assert not page.locator("script").count()


def test_a_person_plays_to_a_deal(page, tmp_path):
    there = workshop(tmp_path)
    with running("play", "human", "linear", "--scenario=job_offer", "--steps=8", "--out=run", **there) as play:
        page.goto(address(play))
        expect(page.locator("#worth")).to_contain_text("1.000")
        page.get_by_role("button", name="65k").click()
        expect(page.locator("#worth")).to_contain_text("0.94")
        page.click("#offer")
        expect(page.locator("#accept")).to_be_enabled()
        page.reload()
        page.click("#accept")
        expect(page.locator("#status")).to_have_text("Deal after 2 steps")
        assert play.wait() == 0
    (row,), moves = json_lines("results", tmp_path / "run"), json_lines("trace", tmp_path / "run", 0)
    assert [move["action"] for move in moves] == ["offer", "offer", "accept"]
    assert moves[0]["outcome"]["salary"] == "65k"
    expect(page.locator("#payoff")).to_contain_text(f"{row['utilities'][0]:.3f}")
