// Polls the daemon, and shows its advice only for as long as that is known to be valid.
// All timing is on performance.now(): this computer's wall clock may be hours off the daemon's.

import { redrawCharts } from "./chart.js";
import { showOutlook } from "./outlook.js";
import { showSilence, showView } from "./view.js";
import { duration } from "./words.js";

const FASTEST_POLL_MS = 100;
const SLOWEST_POLL_MS = 2000;
const REPLY_WITHIN_MS = 5000;

let shownTick = null;
let expiry = null;
let advisedAt = null;
let loadedPage = null;
let wake = () => {};

function fallSilent(cause) {
  clearTimeout(expiry);
  shownTick = null;
  const since = advisedAt === null ? "" : `The last advice was ${duration((performance.now() - advisedAt) / 1000)} ago.`;
  showSilence(cause, since);
}

function receive({ page, period_s, valid_s, age_s, view }, askedAt) {
  // A panel stays open across upgrades of the daemon.
  loadedPage ??= page;
  if (page !== loadedPage) return location.reload();
  if (age_s === null) return fallSilent("emsd is starting.");
  // Counted from the request, so a reply that was held up on its way makes the advice older, never fresher.
  advisedAt = askedAt - 1000 * age_s;
  const leftMs = advisedAt + 1000 * valid_s - performance.now();
  const expire = () => fallSilent("The data is stale.");
  if (view === null || leftMs <= 0) return expire();
  clearTimeout(expiry);
  expiry = setTimeout(expire, Math.min(leftMs, 2 ** 31 - 1));
  const tick = `${view.advice.sequence} ${view.advice.time}`;
  if (tick !== shownTick) {
    showView(view, period_s);
    showOutlook(view.outlook);
  }
  shownTick = tick;
}

// Returns how long to pause before the next poll.
async function poll() {
  const askedAt = performance.now();
  const patience = new AbortController();
  const timeout = setTimeout(() => patience.abort(), REPLY_WITHIN_MS);
  try {
    const reply = await fetch("api/overview", { cache: "no-store", signal: patience.signal });
    if (!reply.ok) throw new Error(reply.statusText);
    const overview = await reply.json();
    receive(overview, askedAt);
    return Math.max(FASTEST_POLL_MS, Math.min(SLOWEST_POLL_MS, (1000 * overview.valid_s) / 6));
  } catch {
    fallSilent("No contact with emsd.");
    return SLOWEST_POLL_MS / 2;
  } finally {
    clearTimeout(timeout);
  }
}

// A sleeping device stops its timers, so what the page showed before is of unknown age.
document.addEventListener("visibilitychange", () => {
  advisedAt = null;
  fallSilent("Waiting for emsd.");
  wake();
});

// The chart library is 5 MB, and the hint must not wait for it.
function loadChartLibrary() {
  const script = Object.assign(document.createElement("script"), { src: "plotly.min.js", onload: redrawCharts });
  script.onerror = () => {
    script.remove();
    setTimeout(loadChartLibrary, REPLY_WITHIN_MS);
  };
  document.head.append(script);
}

async function watch() {
  await poll();
  loadChartLibrary();
  while (true) {
    const pauseMs = await poll();
    await new Promise((resolve) => {
      wake = resolve;
      setTimeout(resolve, pauseMs);
    });
  }
}

watch();
