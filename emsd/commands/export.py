"""`emsd export`."""

from datetime import UTC, datetime
from pathlib import Path

import click

from emsd.errors import InputError
from emsd.new_file import new_file


def _time(context: click.Context, parameter: click.Parameter, text: str | None) -> datetime | None:
    if text is None:
        return None
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        raise click.BadParameter(f"found {text!r}; write it like 2027-01-31 or 2027-01-31T14:30") from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


@click.command()
@click.argument("path", metavar="JOURNAL", type=click.Path(path_type=Path))
@click.option("--out", type=Path, default="-", metavar="FILE", help="A new CSV file, in place of standard output.")
@click.option("--since", metavar="TIME", callback=_time, help="Leave out what is before this date or time (UTC).")
@click.option("--until", metavar="TIME", callback=_time, help="Leave out what is from this date or time on (UTC).")
def export(path: Path, out: Path, since: datetime | None, until: datetime | None) -> None:
    """Write a journal's signals and hints as CSV.

    JOURNAL is the state directory, or a journal's file. The daemon may go on running.
    """
    from emsd.journal.export import write_csv
    from emsd.journal.format import DamagedJournalError
    from emsd.sources.journal import Journal

    if since and until and since >= until:
        raise InputError("--since must be before --until")
    with Journal(path) as journal, new_file(out) as file:
        try:
            write_csv(journal, file, since, until)
        except DamagedJournalError as error:
            raise InputError(f"{error}. The rows before the damage are written") from error
