from pathlib import Path

import click

FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command(context_settings={"show_default": True})
@click.option("--arch", type=click.Choice(["x86_64", "aarch64"]), default="x86_64", help="`uname -m` aboard.")
@click.option("--python", type=click.Choice(["3.11", "3.12", "3.13", "3.14"]), default="3.11", help="Python aboard.")
@click.option("--source", type=FOLDER, default=".", help="A clone of emsd.")
@click.option("--out", type=FOLDER, default="dist", help="Where to put the archive.")
def bundle(arch: str, python: str, source: Path, out: Path) -> None:
    """Build an archive that installs emsd with no network.

    It has the locked wheels with their hashes, the systemd unit, the manual, a CycloneDX bill of materials and an
    installer that can roll back. Prints the archive's SHA-256 and its path.
    """
    from rich.console import Console

    from emsd_tools.bundle import build
    from emsd_tools.bundle.wheels import Target, sha256

    with Console(stderr=True).status(f"Gathering the wheels for Python {python} on {arch}"):
        archive = build(source, Target(arch, python), out)
    click.echo(f"{sha256(archive)}  {archive}")
