// The load's past and its forecast fan, against the limit and the online capacity.
// Plotly reads markup in its texts, so it is given no names.

const PAST_PERIODS = 60;
const AHEAD_PERIODS = 30;
const NARROW_PX = 360;
const CAPTION_PX = 14;
const BANDS = [["p10", "p90"], ["p30", "p70"]];
const TIME_UNITS = [[7200, 3600, "h"], [120, 60, "min"], [0, 1, "s"]];

const charts = new Map();
const resizing = new ResizeObserver((entries) => entries.forEach((entry) => paint(entry.target)));
addEventListener("palettechange", redrawCharts);

export function drawChart(element, bus, trend, periodS) {
  if (!charts.has(element)) resizing.observe(element);
  charts.set(element, { bus, trend, periodS });
  paint(element);
}

export function dropChart(element) {
  charts.delete(element);
  resizing.unobserve(element);
  window.Plotly?.purge(element);
}

export function redrawCharts() {
  for (const element of charts.keys()) paint(element);
}

// Round ends that move seldom. A reading far beyond what the plant can give runs off the chart, and flattens nothing.
function kilowattRange(values, bus) {
  const plantKw = bus.gensets.reduce((sum, genset) => sum + genset.capacity_kw, bus.capacity_kw) || Infinity;
  const known = values.filter((kw) => kw !== null && Math.abs(kw) <= 1.5 * plantKw);
  const high = Math.max(1, ...known);
  const low = Math.min(0.6 * high, ...known);
  const step = 10 ** Math.floor(Math.log10(high - low)) / 2;
  const margin = 0.04 * (high - low);
  return [Math.floor((low - margin) / step) * step, Math.ceil((high + margin) / step) * step];
}

function timeAxis(periodS, steps, narrow) {
  const [, unitS, unit] = TIME_UNITS.find(([fromS]) => AHEAD_PERIODS * periodS >= fromS);
  const amount = (periods) => Number(((Math.abs(periods) * periodS) / unitS).toPrecision(3));
  const label = (periods) => (periods === 0 ? "now" : `${periods < 0 ? "−" : "+"}${amount(periods)} ${unit}`);
  const tickvals = [-PAST_PERIODS, ...(narrow ? [] : [-PAST_PERIODS / 2]), 0, steps];
  return { range: [-PAST_PERIODS, steps], tickvals, ticktext: tickvals.map(label), tickangle: 0 };
}

function paint(element) {
  if (!window.Plotly || !element.clientWidth || !charts.has(element)) return;
  const { bus, trend, periodS } = charts.get(element);
  const style = getComputedStyle(element);
  const colour = (name) => style.getPropertyValue(`--${name}`).trim();
  const curve = (x, y, line, more) => ({ type: "scatter", mode: "lines", x, y, line, ...more });

  const steps = bus.forecast?.p50.length ?? AHEAD_PERIODS;
  const past = trend.ago.map((ago) => -ago);
  const ahead = Array.from({ length: steps + 1 }, (_, step) => step);
  const fromNow = (decile) => [bus.load_kw, ...bus.forecast[decile]];
  const fan = !bus.forecast ? [] : [
    ...BANDS.flatMap(([low, high]) => [
      curve(ahead, fromNow(low), { width: 0 }),
      curve(ahead, fromNow(high), { width: 0 }, { fill: "tonexty", fillcolor: colour("fan") }),
    ]),
    curve(ahead, fromNow("p50"), { color: colour("forecast"), width: 2, dash: "2px,3px" }),
  ];
  const level = (key, line) => {
    const kw = trend[key].map((value, index) => (trend.load_kw[index] === null ? null : value));
    return curve([...past, steps], [...kw, kw.at(-1)], { ...line, shape: "hv" });
  };
  const traces = [
    ...fan,
    level("capacity_kw", { color: colour("muted"), width: 1.5 }),
    level("limit_kw", { color: colour("limit"), width: 1.5, dash: "7px,4px" }),
    curve(past, trend.load_kw, { color: colour("ink"), width: 2 }),
    curve([0], [bus.load_kw], {}, { mode: "markers", marker: { color: colour("ink"), size: 7 } }),
  ];

  const narrow = element.clientWidth < NARROW_PX;
  const range = kilowattRange(traces.flatMap((trace) => trace.y), bus);
  const gapPx = ((bus.capacity_kw - bus.limit_kw) / (range[1] - range[0])) * (element.clientHeight - 30);
  const apartPx = Math.max(0, CAPTION_PX - gapPx) / 2;
  const caption = (text, y, yshift, name) => (
    { text, x: 1, xref: "paper", xanchor: "left", y, yshift, showarrow: false, font: { color: colour(name) } }
  );
  const annotations = bus.load_kw === null || bus.capacity_kw === 0 ? [] : [
    caption(narrow ? "cap." : "capacity", bus.capacity_kw, apartPx, "muted"),
    caption("limit", bus.limit_kw, -apartPx, "limit"),
  ];
  const grid = { gridcolor: colour("grid"), zerolinecolor: colour("line"), fixedrange: true };
  const layout = {
    width: element.clientWidth,
    height: element.clientHeight,
    margin: { l: 16 + 8 * String(Math.round(range[1])).length, r: narrow ? 32 : 56, t: 8, b: 22 },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    font: { family: style.fontFamily, size: 12, color: colour("muted") },
    showlegend: false,
    xaxis: { ...grid, ...timeAxis(periodS, steps, narrow), ticklabelstandoff: 5 },
    yaxis: { ...grid, range, nticks: 6, tickformat: ",~f", ticklabelstandoff: 4 },
    annotations,
  };
  Plotly.react(element, traces, layout, { staticPlot: true });
}
