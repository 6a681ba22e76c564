"""An outlook as text."""

from rich import box
from rich.console import Console
from rich.table import Column, Table

from emsd.outlook.report import Outlook
from emsd.report.terminal import printable, say

TIME = "%a %d %b %H:%M"


def show(console: Console, outlook: Outlook, *, with_gensets: bool, service_h: int) -> None:
    first = outlook.hours[0].time
    say(console, [f"The {len(outlook.hours)} hours from {first:%Y-%m-%d %H:%M} UTC.", outlook.text])
    table = Table(Column("Hour (UTC)", no_wrap=True), box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for title in ("p10 kW", "Median kW", "p90 kW", "Peak kW"):
        table.add_column(title, justify="right", overflow="fold")
    if with_gensets:
        table.add_column("Gensets", overflow="fold")
    digits = 0 if max(abs(hour.peak_kw) for hour in outlook.hours) >= 100 else 2
    for hour in outlook.hours:
        cells = [f"{kw:,.{digits}f}" for kw in (*hour.deciles_kw[::4], hour.peak_kw)]
        needed = f"{'SHORT with ' if hour.short else ''}{len(hour.gensets)}: {', '.join(hour.gensets) or 'none'}"
        table.add_row(f"{hour.time:{TIME}}", *cells, *([printable(console, needed)] if with_gensets else []))
    console.print(table)
    say(console, service(outlook, service_h) if with_gensets else ["Give --config to see the gensets that it needs."])


def service(outlook: Outlook, service_h: int) -> list[str]:
    lines = []
    if outlook.modes:
        lines.append(f"Every hour keeps the reserve of these modes: {', '.join(outlook.modes)}.")
    if outlook.unavailable:
        lines.append(f"Not counted, since not known to be available: {', '.join(outlook.unavailable)}.")
    if not outlook.service_windows:
        return [*lines, f"No genset can be taken out of service for {service_h} hours."]
    lines.append("One genset at a time can be taken out of service:")
    return lines + [f"  {gap.genset}: {gap.start:{TIME}} to {gap.end:{TIME}}" for gap in outlook.service_windows]
