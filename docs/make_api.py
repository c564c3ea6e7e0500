"""Write docs/api.md from the docstrings: `python docs/make_api.py`.

Annotations and inherited docstrings are left out, since they print differently in each release of
Python and of the dependencies.
"""

import dataclasses
import inspect
import re
import typing
from enum import Enum
from functools import cached_property
from importlib import import_module
from pathlib import Path

import planted
from planted.check import Chunks
from planted.io.options import ReadOptions, TextOptions

PAGE = Path(__file__).with_name("api.md")
MODULES = ("models", "estimators", "tl", "plot", "io", "check")
COLUMNS = {"Args": "Argument", "Attributes": "Field"}

INTRODUCTION = """\
# API reference

<!-- Generated from the docstrings. Edit those, and run `python docs/make_api.py`. -->

[Which function do I need?](which-function.md) is the place to start. Data comes first and is never
changed. Bad input raises [`InputError`](#inputerror). These arguments mean the same everywhere:

| Argument | Meaning |
|---|---|
| `prove` | True for a bounded effort on the proof, False for none, or a budget in seconds |
| `rng` | A seed, a NumPy `Generator`, or None for a fresh seed |
| `random_state` | The same, but an estimator takes a `RandomState` in place of a `Generator` |
| `progress` | A function to call with each [`Progress`](#progress) |

Every result is frozen and can be pickled. Besides its own fields, it has a [`status`](statuses.md),
a `gap`, and a [`certificate`](#certificate) or None."""


def page():
    homes = public_names()
    titles = {}
    for names in homes.values():
        for title, value in names.items():
            titles.setdefault(value, title)
    parts = [INTRODUCTION, table(["Module", "Names"], index(homes, titles))]
    for module, names in homes.items():
        parts += [f"## {module.__name__}", *prose(module)]
        for title, value in names.items():
            if titles[value] == title:
                parts += [f"### {title}", *entry(title, value, titles)]
    return "\n\n".join(parts) + "\n"


def public_names():
    """For each module, its functions and then its classes, by the name after `planted.`."""
    homes = {}
    for module in (planted, *(import_module(f"planted.{name}") for name in MODULES)):
        prefix = f"{module.__name__}.".removeprefix("planted.")
        names = sorted(module.__all__, key=lambda name: (name[0].isupper(), name))
        homes[module] = {prefix + name: getattr(module, name) for name in names}
    homes[planted.io] |= {
        f"io.options.{kind.__name__}": kind for kind in (ReadOptions, TextOptions)
    }
    return homes


def index(homes, titles):
    for module, names in homes.items():
        links = (link(value.__name__, titles[value]) for value in names.values())
        yield link(module.__name__, module.__name__), ", ".join(links)


def entry(title, value, titles):
    if inspect.isfunction(value):
        return [call(title, value), *prose(value), *returned(value, titles), *sections(value)]
    if issubclass(value, Enum):
        rows = [(f"`{member.name}`", f'`"{member.value}"`') for member in value]
        return [*prose(value), table(["Member", "Value"], rows)]
    if issubclass(value, tuple):
        fields = f"A named tuple: {code(', '.join(value._fields))}."
        return [" ".join([fields, *prose(value)]), *members(value)]
    return [
        *([call(title, value)] if hasattr(value, "fit") else []),
        *prose(value),
        *inherited(value, titles),
        *sections(value),
        # Its methods serve the solvers and the checker.
        *([] if value is Chunks else members(value)),
    ]


def call(title, function):
    return f"```text\n{title}{signature(function)}\n```"


def signature(function):
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name not in ("self", "cls")
    ]
    return str(inspect.Signature(parameters))


def returned(function, titles):
    kind = inspect.signature(function).return_annotation
    if container := typing.get_origin(kind) in (list, tuple):
        kind = typing.get_args(kind)[0]
    if kind not in titles or "Returns:" in function.__doc__:
        return []
    return [f"Returns {'a sequence of ' * container}{link(kind.__name__, titles[kind])}."]


def inherited(kind, titles):
    base = kind.__base__
    return [f"It also has all of {link(base.__name__, titles[base])}."] if base in titles else []


def own_classes(kind):
    """The class and its private bases, less the one that the introduction describes."""
    yield kind
    for base in kind.__mro__[1:]:
        if base.__name__ in ("Result", *planted.__all__):
            return
        if base.__module__.startswith("planted."):
            yield base


def members(kind):
    found = {}
    for owner in own_classes(kind):
        found = vars(owner) | found
    rows = []
    for name, member in sorted(found.items()):
        function = getattr(member, "__func__", member)
        if isinstance(member, property | cached_property):
            rows.append((name, member))
        elif inspect.isfunction(function) and function.__module__.startswith("planted."):
            rows.append((name + signature(function), function))
    usual = ["As in scikit-learn."] if hasattr(kind, "fit") else []
    rows = [(f"`{name}`", " ".join(prose(it) or usual)) for name, it in rows if name[0] != "_"]
    return [table(["Member", "Meaning"], rows)] if rows else []


def paragraphs(value):
    return inspect.cleandoc(value.__doc__).split("\n\n") if value.__doc__ else []


def prose(value):
    return [markdown(text) for text in paragraphs(value) if not re.match(r"\w+:\n", text)]


def sections(value):
    items = {}
    for owner in own_classes(value) if dataclasses.is_dataclass(value) else [value]:
        for text in paragraphs(owner):
            if heading := re.match(r"(\w+):\n", text):
                # An item goes on in lines that are indented further.
                lines = re.sub(r"\n {5,}", " ", text).splitlines()[1:]
                items.setdefault(heading[1], []).extend(markdown(line.strip()) for line in lines)
    for heading, lines in items.items():
        pairs = [line.split(": ", 1) for line in lines]
        if heading in COLUMNS:
            yield table([COLUMNS[heading], "Meaning"], [(code(key), text) for key, text in pairs])
        elif heading == "Raises":
            yield " ".join(f"Raises `{error}`: {text}" for error, text in pairs)
        else:
            yield f"{heading}: {' '.join(lines)}"


def markdown(text):
    text = re.sub(r"‖([*_])", r"‖\\\1", text)
    return re.sub(r"docs/([\w-]+\.md)", r"[\1](\1)", text)


def code(names):
    return ", ".join(f"`{name}`" for name in names.split(", "))


def link(text, title):
    return f"[`{text}`](#{title.lower().replace('.', '')})"


def table(header, rows):
    lines = [" | ".join(cell.replace("|", r"\|") for cell in row) for row in (header, *rows)]
    return "\n".join([f"| {lines[0]} |", "|---|---|", *(f"| {line} |" for line in lines[1:])])


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8", newline="\n")
