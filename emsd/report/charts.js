"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const MISSING = 0xffff;
const BUCKETS = 1500;
const MOST_MARKERS = 400;
const INK = "#1c2733";
const COLOURS = { emsd: "#0b62a4", "PMS alone": "#d9730d", "The crew": "#7a4fb3", "Perfect foresight": "#2e8b57" };
const CONFIG = { responsive: true, displaylogo: false, modeBarButtons: [["zoom2d", "pan2d", "zoomOut2d", "toImage"]] };

const bytes = atob(data.load.codes);
const ticks = bytes.length / 2;
const codeAt = (tick) => bytes.charCodeAt(2 * tick) | (bytes.charCodeAt(2 * tick + 1) << 8);
const kwOf = (code) => (code === MISSING ? null : data.load.low + code * data.load.step);

// The first of 0 .. count - 1 that passes a test which, once passed, stays passed.
function firstWhere(count, test) {
  let [low, high] = [0, count];
  while (low < high) {
    const middle = (low + high) >> 1;
    [low, high] = test(middle) ? [low, middle] : [middle + 1, high];
  }
  return low;
}

const placeOf = (steps, tick) => firstWhere(steps.ticks.length, (place) => steps.ticks[place] > tick) - 1;
const valueAt = (steps, tick) => steps.values[placeOf(steps, tick)];
const msAt = (tick) => valueAt(data.clock, tick) + tick * data.periodMs;
// As text, which Plotly draws as it is. A number would be moved to the reader's time zone.
const timeAt = (tick) => new Date(msAt(tick)).toISOString().slice(0, -1);
const tickAt = (time) => {
  const [day, clock = ""] = time.split(" ");
  const ms = Date.parse(`${day}T${clock + "00:00:00".slice(clock.length)}Z`);
  return firstWhere(ticks, (tick) => msAt(tick) >= ms);
};
const asText = (text) => text.replace(/[&<>]/g, (mark) => `&#${mark.charCodeAt(0)};`);

// Each bucket keeps its lowest and highest sample, so that no peak is lost at any zoom.
function loadLine(first, last) {
  const width = Math.ceil((last - first + 1) / BUCKETS);
  const shown = [];
  for (let start = first; start <= last; start += width) {
    let [low, high] = [start, start];
    for (let tick = start; tick <= Math.min(start + width - 1, last); tick++) {
      const code = codeAt(tick);
      if (code === MISSING) continue;
      if (code < codeAt(low)) low = tick;
      if (code > codeAt(high) || codeAt(high) === MISSING) high = tick;
    }
    shown.push(...new Set([Math.min(low, high), Math.max(low, high)]));
  }
  const y = shown.map((tick) => kwOf(codeAt(tick)));
  return { name: "Load", x: shown.map(timeAt), y, mode: "lines", line: { color: INK, width: 1 } };
}

function thinned(items, most) {
  const every = Math.ceil(items.length / most);
  return items.filter((_, place) => place % every === 0);
}

const changesWithin = (steps, first, last) => steps.ticks.slice(placeOf(steps, first) + 1, placeOf(steps, last) + 1);

function capacityLine({ name, capacity }, first, last) {
  const shown = [first, ...thinned(changesWithin(capacity, first, last), 2 * BUCKETS), last];
  const line = { color: COLOURS[name], shape: "hv", width: name === "emsd" ? 2.5 : 1.5 };
  return { name: `Online: ${name}`, x: shown.map(timeAt), y: shown.map((tick) => valueAt(capacity, tick)), mode: "lines", line };
}

// A row of marks below the chart for each way of running the plant.
function shortMarks({ name, short }, first, last) {
  const width = Math.ceil((last - first + 1) / BUCKETS);
  const shown = [];
  for (let start = first; start <= last; start += width) {
    if (valueAt(short, start) || changesWithin(short, start, start + width - 1).length) shown.push(start);
  }
  const marker = { symbol: "line-ns-open", size: 9, color: COLOURS[name], line: { width: 2 } };
  const hovertemplate = `${name}: short of reserve<extra></extra>`;
  return { name, x: shown.map(timeAt), y: shown.map(() => name), yaxis: "y2", mode: "markers", marker, hovertemplate, showlegend: false };
}

function hintMarks(action, first, last) {
  const within = data.hints.filter(([tick, kind]) => kind === action && tick >= first && tick <= last);
  const shown = thinned(within, MOST_MARKERS);
  const start = action === "start";
  return {
    name: `${start ? "Start" : "Stop"} hint${shown.length < within.length ? "s (zoom in for all)" : ""}`,
    uid: action,
    x: shown.map(([tick]) => timeAt(tick)),
    y: shown.map(([tick]) => kwOf(codeAt(tick))),
    text: shown.map(([, , text]) => asText(text)),
    hovertemplate: "%{text}<extra></extra>",
    mode: "markers",
    marker: { symbol: start ? "triangle-up" : "triangle-down", size: 11, color: start ? "#b3261e" : "#2e8b57", line: { color: "#fff", width: 1 } },
  };
}

const layout = (more) => ({
  font: { family: "system-ui, sans-serif", color: INK },
  margin: { l: 60, r: 10, t: 40, b: 50 },
  legend: { orientation: "h", y: 1, yanchor: "bottom" },
  ...more,
});

function drawTimeline(chart, range) {
  const [first, last] = range ? range.map(tickAt) : [0, ticks - 1];
  const span = [Math.min(Math.max(first - 1, 0), ticks - 1), Math.min(last, ticks - 1)];
  const hints = data.policies.length ? ["start", "stop"].map((action) => hintMarks(action, ...span)) : [];
  const lines = data.policies.map((policy, place) => ({
    ...capacityLine(policy, ...span),
    visible: chart.data?.[place + 1].visible ?? (place < 2 || "legendonly"),
  }));
  const marks = data.policies.map((policy) => shortMarks(policy, ...span));
  const names = data.policies.map((policy) => policy.name).reverse();
  const strip = 0.05 * names.length;
  return Plotly.react(chart, [loadLine(...span), ...lines, ...hints, ...marks], layout({
    xaxis: { type: "date", title: { text: "UTC" }, range: range ?? span.map(timeAt), anchor: strip ? "y2" : "y" },
    yaxis: { title: { text: "kW" }, rangemode: "tozero", fixedrange: true, domain: [strip && strip + 0.07, 1], hoverformat: ",.1f" },
    yaxis2: { type: "category", categoryarray: names, range: [-0.5, names.length - 0.5], domain: [0, strip || 0.01], visible: strip > 0, fixedrange: true, automargin: true },
    annotations: strip ? [{ text: "Short of reserve", showarrow: false, xref: "paper", yref: "paper", x: 0, y: strip, yanchor: "bottom" }] : [],
  }), { ...CONFIG, doubleClick: false });
}

function drawAccuracy({ error, lastValueError, deciles, below }) {
  const x = error.map((_, step) => ((step + 1) * data.periodMs) / 60000);
  const percent = (shares) => shares.map((share) => 100 * share);
  const [ours, plain] = [{ color: COLOURS.emsd }, { color: "#7b8794", dash: "dash" }];
  const fixed = { ...CONFIG, displayModeBar: false };
  Plotly.newPlot("errors", [
    { name: "Forecast", x, y: error, mode: "lines+markers", line: ours },
    { name: "The load stays as it is", x, y: lastValueError, mode: "lines", line: plain },
  ], layout({
    xaxis: { title: { text: "Horizon, minutes ahead" }, rangemode: "tozero" },
    yaxis: { title: { text: "Mean error, kW" }, rangemode: "tozero" },
  }), fixed);
  Plotly.newPlot("calibration", [
    { name: "Calibration", x: percent(deciles), y: percent(below), mode: "lines+markers", line: ours },
    { name: "Ideal", x: [0, 100], y: [0, 100], mode: "lines", line: plain },
  ], layout({
    xaxis: { title: { text: "Decile of the forecast, %" }, range: [0, 100] },
    yaxis: { title: { text: "Loads at or below it, %" }, range: [0, 100] },
  }), fixed);
}

const timeline = document.getElementById("timeline");
drawTimeline(timeline).then(() => {
  timeline.on("plotly_relayout", (change) => {
    if (Object.keys(change).some((key) => key.startsWith("xaxis.range"))) drawTimeline(timeline, [...timeline.layout.xaxis.range]);
  });
  timeline.on("plotly_doubleclick", () => drawTimeline(timeline));
});
if (data.accuracy) drawAccuracy(data.accuracy);
