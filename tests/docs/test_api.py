"""The API reference is current and complete."""

import dataclasses
import inspect
import re
import runpy

import pytest
from docs.pages import ROOT, read

import planted

SCRIPT = runpy.run_path(str(ROOT / "docs" / "make_api.py"))
PUBLIC = {
    name: value for names in SCRIPT["public_names"]().values() for name, value in names.items()
}


def test_the_page_is_current():
    is_current = read("docs/api.md") == SCRIPT["page"]()
    assert is_current, "docs/api.md is stale; run `python docs/make_api.py`"


def test_every_public_module_is_covered():
    modules = {name for name in dir(planted) if inspect.ismodule(getattr(planted, name))}
    assert modules == set(SCRIPT["MODULES"])


def test_every_public_name_has_a_docstring():
    # Python makes one up for a named tuple or a dataclass, from its fields.
    made_up = re.compile(r"\w+\(.*\)$|$")
    assert [name for name, value in PUBLIC.items() if made_up.match(value.__doc__ or "")] == []


@pytest.mark.parametrize("name", [name for name in PUBLIC if name[0].isupper()])
def test_every_field_is_described(name):
    kind = PUBLIC[name]
    section = read("docs/api.md").split(f"### {name}\n")[1].split("\n#")[0]
    described = set(re.findall(r"`(\w+)", section)) | {"status", "gap", "certificate"}
    assert "|  |" not in section, "a member has no docstring"
    if dataclasses.is_dataclass(kind):
        public = {field for field in inspect.get_annotations(kind) if not field.startswith("_")}
        assert public - described == set()


def test_the_guide_names_every_function():
    guide = read("docs/which-function.md")
    functions = [name for name in planted.__all__ if name[0].islower()]
    assert [name for name in functions if f"`{name}(" not in guide] == []
