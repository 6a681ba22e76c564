// Numbers and times as the watchkeeper reads them.

export function kilowatts(kw) {
  if (kw === null) return "—";
  const digits = Math.abs(kw) < 10 && kw !== 0 ? 1 : 0;
  return `${kw.toLocaleString("en", { maximumFractionDigits: digits })}\u00a0kW`;
}

export function percent(share) {
  return `${Math.round(100 * share)}\u00a0%`;
}

export function duration(seconds) {
  if (seconds < 59.5) return `${seconds < 1 ? Number(seconds.toFixed(1)) : Math.round(seconds)}\u00a0s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)}\u00a0min`;
  return seconds < 172800 ? `${Math.round(seconds / 3600)}\u00a0h` : `${Math.round(seconds / 86400)}\u00a0days`;
}

export function secondsBetween(from, to) {
  return Math.max(0, (Date.parse(to) - Date.parse(from)) / 1000);
}
