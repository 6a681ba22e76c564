"""The dashboard, the JSON API, the health check and the metrics. Every route is a GET."""

import importlib.util
import ipaddress
import logging
import zlib
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from aiohttp import web
from aiohttp.abc import AbstractStreamWriter
from aiohttp.http import HttpProcessingError

from emsd.advice import Advice, Status
from emsd.config import Config
from emsd.config.outputs import Http
from emsd.outputs import metrics
from emsd.outputs.latest import Latest
from emsd.outputs.links import Links
from emsd.outputs.listener import Listener
from emsd.outputs.overview import TREND_TICKS, Overview, View
from emsd.outputs.recent import Recent
from emsd.outputs.schema import advice_schema
from emsd.snapshot import Snapshot

if TYPE_CHECKING:
    from emsd.outlook.live import LiveOutlook

log = logging.getLogger(__name__)
# A malformed request is the client's fault. Logged, it would let any client fill the disk, headers and all.
log.addFilter(lambda record: not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError)))

PAGE = Path(__file__).parent / "dashboard"
IDLE_S = 120
HEADERS = {
    "Cache-Control": "no-cache",
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Server": "emsd",
    "X-Content-Type-Options": "nosniff",
}


def page_files() -> dict[str, Path]:
    """plotly.js is found without importing its package."""
    files = {f"/{path.name}": path for path in PAGE.iterdir()} | {"/": PAGE / "index.html"}
    plotly = importlib.util.find_spec("plotly")
    if plotly and plotly.origin:
        files["/plotly.min.js"] = Path(plotly.origin).parent / "package_data" / "plotly.min.js"
    return files


class Download(web.FileResponse):
    """asyncio raises RuntimeError if the client has just left, which aiohttp would log as a fault of ours."""

    async def prepare(self, request: web.BaseRequest) -> AbstractStreamWriter | None:
        try:
            return await super().prepare(request)
        except RuntimeError as error:
            if request.transport and not request.transport.is_closing():
                raise
            raise ConnectionResetError from error


def json_response(body: object, status: int = 200) -> web.Response:
    encoded = body if isinstance(body, bytes) else msgspec.json.encode(body)
    return web.Response(body=encoded, status=status, content_type="application/json")


class Site:
    def __init__(
        self, listener: Listener, settings: Http, config: Config, latest: Latest, outlook: "LiveOutlook | None" = None
    ) -> None:
        self.listener = listener
        self._outlook = outlook
        self._names = {"localhost", settings.listen.host, *(name.lower() for name in settings.hosts)}
        self._files = page_files()
        self._page = zlib.crc32(b"".join(path.read_bytes() for path in sorted(PAGE.iterdir())))
        self._latest = latest
        self._links = Links(config)
        self._recent = Recent(config.live_period_s)
        self._built: dict[str, bytes] = {}

    def publish(self, snapshot: Snapshot, advice: Advice) -> None:
        self._latest.set(advice)
        self._links.add(snapshot)
        self._recent.add(advice)
        self._built.clear()
        if self._outlook:
            self._outlook.add(snapshot)

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        await self.listener.turn(request.transport)
        response = self._route(request)
        response.headers.update(HEADERS)
        return response

    def advice(self) -> web.Response:
        """The advice, as on every output. 503 before the first, and once it has expired."""
        advice = self._latest.advice
        if advice is None:
            return json_response({"error": self._why_no_advice()}, 503)
        return json_response(self._once_per_tick("advice", advice.to_json))

    def history(self) -> web.Response:
        """The last 360 ticks' load, capacity and limit, and the last 20 start and stop hints."""
        past = {
            "period_s": self._recent.period_s,
            "samples": list(self._recent.samples),
            "hints": list(self._recent.hints),
        }
        return json_response(self._once_per_tick("history", lambda: msgspec.json.encode(past)))

    def outlook(self) -> web.Response:
        """The next hours' load and gensets. 404 if no `outlook` is configured, and 503 while there is none to give."""
        if self._outlook is None:
            return json_response({"error": "no outlook is configured"}, 404)
        if self._latest.advice is None:
            return json_response({"error": self._why_no_advice()}, 503)
        return json_response(*self._outlook.reply)

    def overview(self) -> web.Response:
        """All that the dashboard shows, with the advice's age. Its form may change between versions."""
        advice = self._latest.advice
        view = msgspec.Raw(self._once_per_tick("view", lambda: self._view(advice))) if advice else None
        latest = self._latest
        return json_response(Overview(self._page, self._recent.period_s, latest.valid_s, latest.age_s, view))

    def schema(self) -> web.Response:
        """The advice's JSON Schema."""
        return json_response(self._once_per_tick("schema", advice_schema))

    def health(self) -> web.Response:
        """200 while the advice is valid and every section has its load; otherwise 503, with the `problems`."""
        advice = self._latest.advice
        if advice is None:
            problems = [self._why_no_advice()]
        else:
            problems = [f"section {bus.name} has no load" for bus in advice.sections if bus.status is Status.NO_DATA]
        body = {"healthy": not problems, "age_s": self._latest.age_s, "problems": problems}
        return json_response(body, 503 if problems else 200)

    def metrics(self) -> web.Response:
        """Prometheus metrics."""
        advice = self._latest.advice
        body = metrics.daemon_metrics(self._latest)
        if advice:
            body += self._once_per_tick("metrics", lambda: metrics.tick_metrics(advice, self._links.all))
        return web.Response(body=body, headers={"Content-Type": metrics.CONTENT_TYPE})

    def _route(self, request: web.BaseRequest) -> web.StreamResponse:
        if not self._is_our_name(request.headers.get("Host", "localhost")):
            advice = "Use this computer's IP address, or add this name to outputs.http.hosts in emsd's configuration."
            return web.Response(status=421, text=advice)
        if request.method not in ("GET", "HEAD"):
            return web.Response(status=405, text="emsd accepts no commands.", headers={"Allow": "GET, HEAD"})
        if request.path in ROUTES:
            return ROUTES[request.path](self)
        if request.path in self._files:
            return Download(self._files[request.path])
        return web.Response(status=404, text=f"Not found. There are: /, {', '.join(ROUTES)}")

    def _is_our_name(self, host: str) -> bool:
        """A foreign page can point its own name at our address (DNS rebinding), but must then send that name."""
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        try:
            ipaddress.ip_address(name)
        except ValueError:
            return name.lower().removesuffix(".") in self._names
        return True

    def _once_per_tick(self, key: str, build: Callable[[], bytes]) -> bytes:
        if key not in self._built:
            self._built[key] = build()
        return self._built[key]

    def _view(self, advice: Advice) -> bytes:
        trends = [self._recent.trend(bus.members, TREND_TICKS) for bus in advice.sections]
        accuracy = [self._recent.accuracy(bus.members) for bus in advice.sections]
        outlook = msgspec.Raw(self._outlook.reply[0] if self._outlook else b"null")
        return msgspec.json.encode(View(advice, trends, accuracy, self._links.all, list(self._recent.hints), outlook))

    def _why_no_advice(self) -> str:
        return "there is no advice yet" if self._latest.age_s is None else "the last advice has expired"


ROUTES: dict[str, Callable[[Site], web.Response]] = {
    "/api/advice": Site.advice,
    "/api/history": Site.history,
    "/api/outlook": Site.outlook,
    "/api/overview": Site.overview,
    "/api/schema": Site.schema,
    "/health": Site.health,
    "/metrics": Site.metrics,
}


@asynccontextmanager
async def serve_web(settings: Http, config: Config, valid_s: float) -> AsyncIterator[Site]:
    outlook = None
    if config.outlook:
        from emsd.outlook.live import LiveOutlook

        outlook = LiveOutlook(config.outlook, config)
    site = Site(Listener(settings.listen, "outputs.http"), settings, config, Latest(valid_s), outlook)
    server = web.Server(
        site.handle,
        logger=log,
        access_log=None,
        keepalive_timeout=IDLE_S,
        lingering_time=0,
        auto_decompress=False,
        read_bufsize=4096,
    )
    try:
        async with site.listener.serving(server):
            log.info("Dashboard at http://%s/", site.listener.address)
            with outlook.running() if outlook else nullcontext():
                yield site
    finally:
        await server.shutdown(timeout=1)
