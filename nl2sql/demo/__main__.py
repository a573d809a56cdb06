"""`python -m nl2sql.demo FILE` writes the demo database."""

from pathlib import Path

import click

from nl2sql.demo.database import make_database


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
def main(file: Path) -> None:
    """Write the demo database to FILE, unless FILE exists."""
    if not file.exists():
        make_database(file)


main()
