"""docs/reference.md names every command, flag and setting."""

import re

import click
import pytest

from conftest import ROOT
from nl2sql.cli import main
from nl2sql.settings import Settings

REFERENCE = (ROOT / "docs" / "reference.md").read_text("utf-8")


def commands(group, path=""):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from commands(command, f"{path}{name} ")
        else:
            yield path + name, command


COMMANDS = dict(commands(main))


def missing(names, text):
    return [name for name in names if not re.search(rf"`{re.escape(name)}[` ]", text)]


@pytest.mark.parametrize(("name", "command"), COMMANDS.items(), ids=COMMANDS)
def test_a_command_and_its_flags_are_listed(name, command):
    its_lines = "\n".join(line for line in REFERENCE.splitlines() if not missing([name], line))
    assert its_lines
    options = [option for option in command.params if isinstance(option, click.Option)]
    flags = {(option.secondary_opts or option.opts)[0] for option in options}
    assert not missing(flags - {"-C", "--json"}, its_lines)


def test_every_setting_is_listed():
    assert not missing(Settings.model_fields, REFERENCE)
