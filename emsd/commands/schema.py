"""`emsd schema`."""

import click


@click.command()
def schema() -> None:
    """Print the JSON Schema of the advice."""
    from emsd.outputs.schema import advice_schema

    click.echo(advice_schema())
