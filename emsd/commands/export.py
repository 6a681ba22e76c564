"""`emsd export`."""

import errno
from datetime import UTC, datetime
from pathlib import Path

import click

from emsd.errors import InputError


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
@click.option("--out", default="-", metavar="FILE", help="A new CSV file, in place of standard output.")
@click.option("--since", metavar="TIME", callback=_time, help="Leave out what is before this date or time (UTC).")
@click.option("--until", metavar="TIME", callback=_time, help="Leave out what is from this date or time on (UTC).")
def export(path: Path, out: str, since: datetime | None, until: datetime | None) -> None:
    """Write a journal's signals and hints as CSV.

    JOURNAL is the state directory, or a journal's file. The daemon may go on running.
    """
    from emsd.journal.export import write_csv
    from emsd.journal.format import DamagedJournalError
    from emsd.sources.journal import Journal

    if since and until and since >= until:
        raise InputError("--since must be before --until")
    with Journal(path) as journal:
        try:
            with click.open_file(out, "w" if out == "-" else "x", encoding="utf-8") as file:
                write_csv(journal, file, since, until)
                file.flush()
        except DamagedJournalError as error:
            raise InputError(f"{error}. The rows before the damage are written") from error
        except FileExistsError as error:
            raise InputError(f"--out: {out} exists, and is left as it is; name a new file") from error
        except OSError as error:
            if error.errno == errno.EPIPE:  # as under `head`; click ends quietly
                raise
            raise InputError(f"--out: cannot write {out}: {error.strerror}") from error
