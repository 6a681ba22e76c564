// Puts one tick on the page. Names only ever go into textContent.

import { drawChart, dropChart } from "./chart.js";
import { duration, kilowatts, percent, secondsBetween } from "./words.js";

// A mark and a word for everything that also has a colour.
const HINTS = {
  start: ["▲", "Start"],
  stop: ["▼", "Stop"],
  hold: ["●", "Hold"],
  short: ["!", "Short of reserve"],
  none: ["✕", "No advice"],
};
const LINKS = {
  ok: ["✓", "link OK"],
  partial: ["!", "partly read"],
  lost: ["✕", "link lost"],
};
const GENSETS = {
  online: ["●", "Online"],
  starting: ["◐", "Starting"],
  standby: ["○", "Standby"],
  cooling_down: ["◌", "Cooling"],
  manual: ["■", "Manual"],
  unavailable: ["✕", "Unavailable"],
  unknown: ["?", "Unknown"],
};
const FAULTS_SHOWN = 2;

const find = (selector) => document.querySelector(selector);

export function write(element, texts) {
  for (const [selector, text] of Object.entries(texts)) {
    const target = element.querySelector(selector);
    if (target.textContent !== text) target.textContent = text;
  }
}

// Gives the parent one child per item. Children are reused, so that nothing flickers and each chart stays in place.
export function list(parent, templateId, items, fill) {
  while (parent.children.length > items.length) {
    parent.lastElementChild.querySelectorAll(".chart").forEach(dropChart);
    parent.lastElementChild.remove();
  }
  while (parent.children.length < items.length) {
    parent.append(document.importNode(find(`template#${templateId}`).content.firstElementChild, true));
  }
  items.forEach((item, index) => fill(parent.children[index], item, index));
}

const kindOf = (hint) => (hint.reason === "no_set_left" ? "short" : hint.action);

function headline(hint) {
  return [HINTS[kindOf(hint)][1], hint.gensets.join(" + ")].join(" ").trim();
}

// A hint's text is "<action and sets>: <why>", and a set's name may hold a colon of its own.
function why(hint) {
  const colons = hint.gensets.join("").split(": ").length;
  const text = hint.text.split(": ").slice(colons).join(": ") || hint.text;
  return text.replace(/(\d) (kW|%|min|s)(?!\w)/g, "$1\u00a0$2");
}

function doubt({ status, faults }) {
  if (status !== "degraded") return status === "warming_up" ? "Warming up" : "";
  const more = faults.length > FAULTS_SHOWN ? `, and ${faults.length - FAULTS_SHOWN} more` : "";
  return `Degraded: ${faults.slice(0, FAULTS_SHOWN).join("; ")}${more}`;
}

function accuracyText(forecast, accuracy) {
  if (forecast === null) return "No forecast";
  const parts = [];
  if (accuracy !== null) {
    parts.push(`${duration(accuracy.ahead_s)} ahead off by ${kilowatts(accuracy.error_kw)}`);
    parts.push(`${percent(accuracy.in_band)} in the fan (aim\u00a080)`);
  }
  if (forecast.skill !== null) {
    const margin = `${percent(Math.abs(forecast.skill))} ${forecast.skill < 0 ? "worse" : "better"} than`;
    parts.push(`${Math.abs(forecast.skill) < 0.005 ? "as good as" : margin} “no change”`);
  }
  return `Forecast (${forecast.model}): ${parts.join(" · ") || "too early to judge"}`;
}

function fillLink(element, link) {
  const [mark, state] = LINKS[link.state];
  element.dataset.state = link.state;
  write(element, { ".mark": mark, ".device": link.device, ".state": state });
}

function fillHint(element, bus, named) {
  element.dataset.kind = kindOf(bus.hint);
  element.dataset.status = bus.status;
  // An unread mode counts as on, so a lost link would seem to put the ship into every mode at once.
  const modes = bus.status === "no_data" ? [] : bus.modes.map((mode) => `mode ${mode}`);
  write(element, {
    ".mark": HINTS[kindOf(bus.hint)][0],
    h2: headline(bus.hint),
    ".where": [...(named ? [bus.name] : []), ...modes].join(" · "),
    ".why": why(bus.hint),
    ".doubt": doubt(bus),
  });
}

function fillGenset(element, genset, hint) {
  const [mark, state] = GENSETS[genset.state];
  const told = hint.gensets.includes(genset.name);
  const loaded = genset.state === "online" && genset.kw !== null && genset.capacity_kw > 0;
  const share = loaded ? genset.kw / genset.capacity_kw : 0;
  element.dataset.state = genset.state;
  element.dataset.told = told ? hint.action : "";
  element.style.setProperty("--share", Math.max(0, Math.min(1, share)));
  write(element, {
    ".name": genset.name,
    ".mark": mark,
    ".state": state,
    ".kw": told && loaded ? percent(share) : `${loaded ? `${percent(share)} of ` : ""}${kilowatts(genset.capacity_kw)}`,
    ".told": told ? HINTS[hint.action].join(" ") : "",
  });
}

function fillBus(element, bus, named, accuracy) {
  const over = bus.load_kw !== null && bus.load_kw > bus.limit_kw;
  // Without data the capacity counts only the sets that were read, which would look like a blackout.
  const blind = bus.status === "no_data" && bus.gensets.some((genset) => genset.state === "unknown");
  element.dataset.over = over;
  write(element, {
    h2: named ? bus.name : "",
    dt: over ? "Load too high" : "Load",
    ".load": kilowatts(bus.load_kw),
    ".limit": kilowatts(blind ? null : bus.limit_kw),
    ".capacity": kilowatts(blind ? null : bus.capacity_kw),
    ".accuracy": accuracyText(bus.forecast, accuracy),
  });
  list(element.querySelector(".gensets"), "genset", bus.gensets, (item, genset) => fillGenset(item, genset, bus.hint));
}

function fillPastHint(element, past, now, named) {
  const age = secondsBetween(past.since, now);
  element.dataset.ended = past.until !== null;
  write(element, {
    time: age < 86400 ? past.since.slice(11, 16) : past.since.slice(5, 10),
    b: headline(past.hint),
    ".why": (named ? `${past.section} · ` : "") + why(past.hint),
    ".lasted": past.until ? `ended ${duration(secondsBetween(past.until, now))} ago` : `standing for ${duration(age)}`,
  });
}

export function showView({ advice, trends, accuracy, links, hints }, periodS) {
  const buses = advice.sections;
  const named = buses.length > 1 || buses[0].members.length > 1;
  find("#silence").hidden = true;
  find("main").hidden = false;
  find("main").dataset.buses = buses.length;
  write(document, { "#clock": `${advice.time.slice(11, 19)} UTC` });
  list(find("#links"), "link", links, fillLink);
  list(find("#hints"), "hint", buses, (element, bus) => fillHint(element, bus, named));
  list(find("#recent ol"), "past-hint", hints, (element, past) => fillPastHint(element, past, advice.time, named));
  list(find("#buses"), "bus", buses, (element, bus, index) => fillBus(element, bus, named, accuracy[index]));
  document.querySelectorAll(".chart").forEach((chart, index) => drawChart(chart, buses[index], trends[index], periodS));
}

// Nothing of the last tick stays in sight: a dimmed hint would still be read as a hint.
export function showSilence(cause, since) {
  find("main").hidden = true;
  find("#silence").hidden = false;
  for (const selector of ["#links", "#hints", "#recent ol"]) find(selector).replaceChildren();
  write(document, { "#clock": "", "#cause": cause, "#since": since });
}
