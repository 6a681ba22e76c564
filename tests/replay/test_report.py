"""The report, in a real browser."""

import pytest
import pytest_asyncio
from msgspec import structs
from playwright.async_api import expect

from emsd.plant import Genset
from emsd.replay import Policy
from emsd.report import wording
from emsd.report.page import render
from emsd.sources.log.clock import Fault
from tests.outputs.test_dashboard import browser  # noqa: F401
from tests.replay.sailing import PLANT, log_of, sail, steps

pytestmark = pytest.mark.asyncio(loop_scope="module")

MARKUP = "</script><img src=x onerror=alert(1)>"
LOAD_LINE = "document.getElementById('timeline').data[0]"


@pytest.fixture(scope="module")
def sailed():
    plant = structs.replace(PLANT, gensets=(PLANT.gensets[0], structs.replace(PLANT.gensets[1], name=MARKUP)))
    log = log_of(steps((200, 60), (480, 60)), DG1__online=[1] * 120, **{f"{MARKUP}__online": [1] * 120})
    replay, _, findings = sail(structs.replace(log, chosen=(MARKUP,), faults={Fault.WILD: 3}), plant)
    return replay, findings


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def page(browser):  # noqa: F811
    """One for all the tests: a tab's first report takes four times as long as its next."""
    return await browser.new_page()


async def opened(page, folder, html):
    """A list of whatever the page throws or fetches."""
    (folder / "report.html").write_text(html, encoding="utf-8")
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))
    await page.goto((folder / "report.html").as_uri())
    await page.wait_for_selector("#timeline .trace")
    return faults


async def test_a_superintendent_reads_the_figures_and_zooms_in(page, tmp_path, sailed):
    faults = await opened(page, tmp_path, render(*sailed, [MARKUP]))
    await expect(page.locator("#figures thead th")).to_have_text(["", *Policy, "emsd against the PMS"])
    short = page.locator("#figures tr", has_text="Minutes short of reserve").locator("td")
    assert (await short.all_inner_texts())[1:4] == ["1.5", "0.0", "0.0"]
    await expect(page.locator("#faults")).to_contain_text("wild time, left out: 3")
    await expect(page.locator("#errors .trace, #calibration .trace")).to_have_count(4)
    for place in ("h1", "#chosen"):
        await expect(page.locator(place)).to_contain_text(MARKUP)
    assert await page.evaluate(f"{LOAD_LINE}.y") == pytest.approx(sailed[0].load_kw.tolist(), abs=0.01)

    await page.evaluate("void Plotly.relayout('timeline', {'xaxis.range': ['2024-01-30 00:09', '2024-01-30 00:11']})")
    shown = await page.evaluate(f"{LOAD_LINE}.x")
    assert (shown[0], shown[-1]) == ("2024-01-30T00:08:50.000", "2024-01-30T00:11:00.000")
    assert (faults, await page.locator("img").count()) == ([], 0)


async def test_a_long_log_without_a_plant_keeps_its_one_peak(page, tmp_path):
    replay, _, findings = sail(log_of(steps((200, 5))), structs.replace(PLANT, gensets=()))
    replay.log = log_of(steps((200, 70_001), (900, 1), (200, 30_000)))
    replay.load_kw = replay.log.load_kw
    faults = await opened(page, tmp_path, render(replay, findings, ["long.csv"]))
    drawn = await page.evaluate(f"{LOAD_LINE}.y")
    assert (max(drawn), faults) == (pytest.approx(900, abs=0.1), [])
    assert len(drawn) <= 3000
    await expect(page.locator("#verdict")).to_contain_text("only forecasts")


@pytest.mark.parametrize(
    ("share", "starts", "verdict"),
    [
        (1.25, 0, "emsd did worse than the PMS alone: its total cost was 25.0 % higher."),
        (0.5, 0, "emsd did better than the PMS alone: its total cost was 50.0 % lower."),
        (0.5, 1, "emsd did better than the PMS alone: its total cost was 50.0 % lower. It did worse on starts."),
    ],
)
async def test_it_says_so_when_emsd_did_worse(sailed, share, starts, verdict):
    replay, findings = sailed
    theirs = structs.replace(findings.outcomes[Policy.PMS], cost=1000)
    ours = structs.replace(theirs, cost=1000 * share, starts=theirs.starts + starts)
    html = render(replay, structs.replace(findings, outcomes={Policy.EMSD: ours, Policy.PMS: theirs}), ["log"])
    assert f"<p>{verdict}</p>" in html
    assert ('id="verdict" class="worse"' in html) == (share > 1)


async def test_no_fuel_is_claimed_without_the_ships_own_curves():
    plant = structs.replace(PLANT, gensets=(Genset("DG1", 500),))
    findings = sail(log_of(steps((200, 5))), plant)[2]
    assert findings.outcomes[Policy.EMSD].fuel_kg is None
    assert any("fuel_curve" in caveat for caveat in wording.caveats(findings, plant))
