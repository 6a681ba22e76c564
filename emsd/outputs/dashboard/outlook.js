// The next day or two: a column for each hour, and when a genset can be spared.

import { list, write } from "./view.js";
import { kilowatts } from "./words.js";

const LABELS = 8;
const DAYS = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"];

const when = (time) => `${DAYS[new Date(time).getUTCDay()]}\u00a0${time.slice(11, 16)}`;

function fillHour(element, hours, index, topKw) {
  const { time, deciles_kw: deciles, peak_kw: peak, gensets, short } = hours[index];
  const before = hours[index - 1];
  const levels = { low: deciles[0], median: deciles[4], high: deciles[8], peak };
  for (const [name, kw] of Object.entries(levels)) {
    element.style.setProperty(`--${name}`, `${(100 * Math.max(0, kw)) / topKw}%`);
  }
  element.dataset.short = short;
  element.dataset.changed = before?.gensets.length !== gensets.length || before.short !== short;
  element.title = `${when(time)}: ${kilowatts(deciles[4])}, peak ${kilowatts(peak)}. ${gensets.join(" + ")}`;
  write(element, {
    ".sets": short ? "!" : String(gensets.length),
    time: index % Math.ceil(hours.length / LABELS) ? "" : time.slice(11, 16),
  });
}

function headline({ hours, beats_yesterday: beatsYesterday }, topKw) {
  const short = hours.find((hour) => hour.short);
  const sets = Math.max(...hours.map((hour) => hour.gensets.length));
  return [
    `Next ${hours.length} h: up to ${kilowatts(topKw)} and ${sets} genset${sets === 1 ? "" : "s"}`,
    ...(short ? [`! short of reserve on ${when(short.time)} UTC`] : []),
    ...(beatsYesterday === false ? ["no better than yesterday’s profile"] : []),
  ].join(" · ");
}

function notes({ service_windows: windows, unavailable }) {
  const spans = new Map();
  for (const { genset, start, end } of windows) {
    const span = `${when(start)} to ${when(end)} UTC`;
    spans.set(span, [...(spans.get(span) ?? []), genset]);
  }
  return [
    ...(unavailable.length ? [`Not counted: ${unavailable.join(", ")}`] : []),
    ...[...spans].map(([span, names]) => `${span}: ${names.join(" or ")} can be taken out of service`),
    ...(spans.size ? [] : ["No genset can be taken out of service"]),
  ];
}

// `outlook` is null if none is configured, and has only an `error` while there is none to give.
export function showOutlook(outlook) {
  const panel = document.querySelector("#outlook");
  panel.hidden = outlook === null;
  if (outlook === null) return;
  const hours = outlook.hours ?? [];
  const topKw = Math.max(1, ...hours.map((hour) => hour.peak_kw));
  write(panel, {
    summary: hours.length ? headline(outlook, topKw) : "No outlook",
    p: outlook.text ?? outlook.error,
  });
  list(panel.querySelector("ol"), "outlook-hour", hours, (element, _, index) => fillHour(element, hours, index, topKw));
  const lines = hours.length ? notes(outlook) : [];
  list(panel.querySelector("ul"), "outlook-note", lines, (element, line) => write(element, { span: line }));
}
