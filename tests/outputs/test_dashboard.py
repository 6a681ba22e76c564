"""The page, in a real browser."""

import asyncio
import logging
import math
import re
from contextlib import asynccontextmanager
from datetime import timedelta

import pytest
import pytest_asyncio
from msgspec.structs import replace
from playwright.async_api import async_playwright, expect

from emsd.advice import Action, Status
from emsd.config.outlook import OutlookSettings
from emsd.config.outputs import Address, Http, Outputs
from emsd.outputs.web import serve_web
from emsd.service.pace import Pace
from emsd.sim.demo import run_demo
from emsd.sim.mishaps import Mishap
from emsd.sim.ship import Ship, ship_config
from emsd.sim.voyage import ITINERARIES
from emsd.snapshot import Snapshot
from tests.outlook import ferry
from tests.outputs.plants import Watch, largest_plant, one_section, program, two_sections
from tests.service.aboard import DEADLINE_S, until

pytestmark = pytest.mark.asyncio(loop_scope="module")
expect.set_options(timeout=1000 * DEADLINE_S)

PANEL, PHONE = {"width": 1024, "height": 600}, {"width": 360, "height": 740}
OFFLINE = (
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)
FAN = ".chart .js-fill[d]:not([d=''])"


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    chromium = program("chromium")
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest_asyncio.fixture(loop_scope="module")
async def page(browser):
    """A test fails if its page throws, breaks its security policy, or asks another host for anything."""
    page, faults = await browser.new_page(viewport=PANEL), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url))
    yield page
    await page.close()
    assert faults == []


@asynccontextmanager
async def showing(page, plant, tick, valid_s=3600):
    """Serves one tick, and keeps it valid for as long as the task that is yielded runs."""

    async def repeat():
        while True:
            site.publish(*tick)
            await asyncio.sleep(0.05)

    async with serve_web(Http(Address("0")), plant, valid_s) as site:
        ticking = asyncio.create_task(repeat())
        await page.goto(f"http://{site.listener.address}/", wait_until="domcontentloaded")
        yield ticking
        ticking.cancel()


async def expect_silence(page, cause):
    await expect(page.get_by_role("alert")).to_contain_text(cause, use_inner_text=True)
    assert not re.search(r"Start|Stop|Hold|Online|kW|OK", await page.inner_text("body"))


async def test_it_follows_the_demo_through_a_start_hint_a_lost_link_and_a_stopped_daemon(page, monkeypatch, caplog):
    said, going, next_tick = [], asyncio.Event(), Pace.next_tick

    async def next_tick_when_let(pace):
        await going.wait()
        await next_tick(pace)

    async def sail_until(condition):
        """The demo's time stands still while the page is looked at."""
        nonlocal wanted
        wanted = condition
        going.set()
        await until(lambda: not going.is_set())
        return said[-1].sections[0]

    def hear(_, advice):
        said.append(advice)
        if wanted(advice.sections[0]):
            going.clear()

    wanted = None
    monkeypatch.setattr(Pace, "next_tick", next_tick_when_let)
    monkeypatch.setattr("emsd.daemon.VALID_PERIODS", 10_000)
    caplog.set_level(logging.INFO)
    ship, config = Ship(0, ITINERARIES["short"]), ship_config(outputs=Outputs(http=Address("0")))
    unplugged = [Mishap.parse("unplugged@120")]
    demo = asyncio.create_task(run_demo(ship, config, mishaps=unplugged, ticks=None, speed=10_000, observers=[hear]))
    try:
        bus = await sail_until(lambda bus: bus.hint.action is Action.START)
        await page.goto(re.search(r"Dashboard at (\S+)", caplog.text)[1])
        await expect(page.locator(".hint h2")).to_have_text(f"Start {' + '.join(bus.hint.gensets)}")
        await expect(page.locator(".hint .why")).to_have_text(bus.hint.text.partition(": ")[2])
        await expect(page.locator(".gensets [data-told=start] .name")).to_have_text(list(bus.hint.gensets))
        await expect(page.locator(FAN)).to_have_count(2)
        plotted = await page.evaluate("document.querySelector('.chart').data.map((trace) => trace.y.at(-1))")
        assert {bus.load_kw, bus.limit_kw, bus.capacity_kw, bus.forecast.p90[-1]} <= set(plotted)
        await expect(page.locator("#links li").first).to_contain_text("link OK")
        await expect(page.locator("#recent li").first).to_contain_text("standing")

        await sail_until(lambda bus: bus.status is Status.NO_DATA)
        await expect(page.locator(".hint h2").first).to_have_text("No advice")
        await expect(page.locator("#links li").first).to_contain_text("link lost")
        await expect(page.locator(".hint .where")).to_be_hidden()
        await expect(page.locator(".load").first).to_have_text("—")
        await expect(page.locator(FAN)).to_have_count(0)
        await expect(page.locator("#recent li").first).to_contain_text("ended")
    finally:
        demo.cancel()
        await asyncio.wait([demo])
    await expect_silence(page, "No contact with emsd")


async def test_staleness_owes_nothing_to_the_browsers_clock(page):
    await page.route("**/plotly.min.js", lambda route: route.abort())
    await page.clock.set_fixed_time("2044-01-01")
    async with showing(page, one_section(), Watch(one_section()).read(850), valid_s=1.5) as ticking:
        await expect(page.get_by_role("heading", name="Start DG3")).to_be_visible()

        # A pulled cable: requests get neither a reply nor an error. Only the page's own timer can say "stale".
        held = []
        await page.clock.set_fixed_time("1999-01-01")
        await page.route("**/api/overview", lambda route: held.append(route))
        await expect_silence(page, "The data is stale")
        await asyncio.gather(*(route.abort() for route in held))
        await page.unroute("**/api/overview")
        await expect(page.get_by_role("heading", name="Start DG3")).to_be_visible()

        ticking.cancel()
        await expect_silence(page, "The data is stale")


async def test_names_stay_text(page):
    name = "<img src=x onerror=alert(1)>: <b>3"
    watch = Watch(one_section(("DG1", "DG2", name)))
    tick = watch.read(850)
    await page.route("**/plotly.min.js", lambda route: route.abort())
    async with showing(page, watch.config, tick):
        await expect(page.locator(".hint h2")).to_have_text(f"Start {name}")
        await expect(page.locator(".hint .why")).to_have_text(tick[1].sections[0].hint.text.split(f"{name}: ")[1])
        await expect(page.locator(".gensets .name").last).to_have_text(name)
        assert await page.locator("img").count() == 0


@pytest.mark.parametrize("plant", [one_section(), two_sections(), largest_plant()], ids=["one", "two", "eight"])
async def test_it_fits_a_touch_panel_and_a_phone(page, plant):
    watch, buses = Watch(plant), len(plant.bus_sections)
    online = [section.gensets[0] for section in plant.bus_sections]
    ticks = [watch.read(*[420 + 9 * math.sin(tick)] * buses, online=online) for tick in range(3)]
    await page.route("**/plotly.min.js", lambda route: route.abort())
    async with showing(page, plant, ticks[-1]):
        await expect(page.locator(".hint")).to_have_count(buses)
        await expect(page.locator(".hint").last).to_be_in_viewport(ratio=1)
        assert buses > 2 or await page.evaluate("document.documentElement.scrollHeight") == PANEL["height"]
        for size in (PANEL, PHONE):
            await page.set_viewport_size(size)
            assert await page.evaluate("document.documentElement.scrollWidth") == size["width"]


async def test_the_outlook_takes_one_line_until_it_is_opened(page):
    names = ("DG1", "DG2", "<img src=x>")
    plant = one_section(names, period_s=3600, outlook=OutlookSettings("yesterday", 48))
    _, advice = Watch(plant).read(850)
    await page.route("**/plotly.min.js", lambda route: route.abort())
    async with serve_web(Http(Address("0")), plant, 3600) as site:

        async def hours_pass(count, words):
            for hour, kw in enumerate(ferry.load_kw(count, noise_kw=0)):
                snapshot = Snapshot(hour, ferry.MONDAY + timedelta(hours=hour), {"load_kw": kw})
                site.publish(snapshot, advice)
            await until(lambda: words in site.outlook().text)
            site.publish(snapshot, replace(advice, sequence=count))

        await hours_pass(12, "has 11")
        await page.goto(f"http://{site.listener.address}/")
        await expect(page.locator("#outlook p")).to_contain_text("needs 95 hours of history")
        await hours_pass(97, '"hours":[{"time":"2027-01-08T00')
        await expect(page.locator("summary")).to_have_text("Next 48 h: up to 1,000 kW and 3 gensets")
        assert await page.evaluate("document.documentElement.scrollHeight") == PANEL["height"]
        await page.click("summary")
        await expect(page.locator("#outlook .sets")).to_have_text(2 * (["1"] * 6 + ["3"] * 14 + ["1"] * 4))
        await expect(page.get_by_text(f"Fri 20:00 to Sat 06:00 UTC: {' or '.join(names)} can be")).to_be_visible()
        await page.set_viewport_size(PHONE)
        assert await page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


async def test_the_night_palette_follows_the_system_until_one_is_chosen(page):
    await page.route("**/plotly.min.js", lambda route: route.abort())
    body, black = page.locator("body"), "rgb(0, 0, 0)"
    async with showing(page, one_section(), Watch(one_section()).read(850)):
        await expect(body).not_to_have_css("background-color", black)
        await page.emulate_media(color_scheme="dark")
        await expect(body).to_have_css("background-color", black)
        await page.get_by_role("button", name="Day / Night").click()
        await page.reload()
        await expect(body).not_to_have_css("background-color", black)
        await page.goto(f"{page.url}?palette=night")
        await expect(body).to_have_css("background-color", black)
