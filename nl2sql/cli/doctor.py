"""`nl2sql doctor`."""

from itertools import groupby
from typing import TYPE_CHECKING

import click

from nl2sql.cli.options import chosen_folder, common_options, open_workspace
from nl2sql.cli.terminal import heading, indented, notice, print_json, say
from nl2sql.cli.views import command
from nl2sql.errors import InputError
from nl2sql.words import one_line

if TYPE_CHECKING:
    from nl2sql.doctor.report import Checkup


@click.command()
@click.option("--write", is_flag=True, help="Add the proposed entries to help.yaml, keeping what is there.")
@common_options
def doctor(write: bool, as_json: bool) -> None:
    """Check the installation and the data, and propose entries for help.yaml."""
    found = _check(write)
    if as_json:
        print_json(found.model_dump())
    else:
        _print(found)
    if not found.ok:
        raise SystemExit(1)


def _check(write: bool) -> "Checkup":
    from nl2sql.doctor.installation import check_installation
    from nl2sql.doctor.report import Checkup
    from nl2sql.settings import Settings, find_workspace

    try:
        find_workspace(chosen_folder())
    except InputError as error:
        if write or chosen_folder():
            raise
        notice(f"Only the installation is checked. {error}")
        return Checkup(installation=check_installation(Settings.model_validate({})))
    return open_workspace().doctor(write=write)


def _print(found: "Checkup") -> None:
    say("Installation", bold=True)
    for check in found.installation:
        say(f"  {'ok    ' if check.ok else 'FAILED'}  {check.name}: {check.detail}")
    for table, advice in groupby(found.data, key=lambda item: item.table):
        heading(one_line(table))
        for item in advice:
            say(f"  {one_line(f'{item.column}: {item.message}' if item.column else item.message)}")
    if found.proposal:
        heading("Added to help.yaml" if found.written else "Proposed for help.yaml")
        say(indented(found.proposal.rstrip()))
    if found.proposal and not found.written:
        say(f"\nTo add these: {command('doctor', '--write')}")
    elif not found.proposal and any(check.name == "Database" and check.ok for check in found.installation):
        say("\nThere is nothing to add to help.yaml.")
