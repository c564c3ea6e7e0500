"""docs/commands.md lists exactly the commands and options that there are."""

import re
from pathlib import Path

import pytest

from planted.cli import COMMANDS, _app

PAGE = (Path(__file__).parents[2] / "docs" / "commands.md").read_text("utf-8")
SECTIONS = {
    title.lower().replace(" ", "-"): text
    for title, text in re.findall(r"(?ms)^### (.+?)\n(.*?)(?=^##|\Z)", PAGE)
}


def documented(section):
    """The options in its tables' first column, and those of the sections that it also takes."""
    cells = "".join(re.findall(r"(?m)^\|[^|]*", SECTIONS[section]))
    shared = "".join(re.findall(r"(?s)Also takes:.*?\.\n", SECTIONS[section]))
    return re.findall(r"`(-[\w-]+)", cells) + [
        option for other in re.findall(r"\(#([\w-]+)\)", shared) for option in documented(other)
    ]


def positive(options):
    return {re.sub(r"^--(no|empty)-", "--", option) for option in options}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_has_the_documented_options(command):
    arguments = [a for a in _app()[command].assemble_argument_collection() if a.show]
    real = [name for argument in arguments for name in argument.names if re.match(r"--?\w", name)]
    assert positive(documented(command)) == positive(real)
    assert set(documented(command)) <= set(real)


def test_every_documented_command_exists():
    assert set(re.findall(r"(?m)^`planted ([\w-]+)", PAGE)) == set(COMMANDS)
