"""What a verdict on a result folder covers: the data as it was read, and not all of the folder.

What was not checked is worked out, as whatever is left after the comparisons. So a field or a file
that this release does not know is listed too.
"""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Self, get_args

from .._core.inputs import Table
from .._core.result import Status
from ..io.files import listed, quoted
from ..io.options import ReadOptions, TextOptions
from .kind import JobKind, Record
from .placement import Placement
from .sources import LABEL_FILES, as_first_read, replayed_options

# The fields about the run, and not its answer. One phrase stands for them all.
_ABOUT_THE_RUN = ("format", "version", "planted", "kind", "inputs", "settings", "files")
_NAMES = {"names": "names", "row_names": "row names", "col_names": "column names"}
_SWITCHES = {
    field.name
    for field in (*fields(ReadOptions), *fields(TextOptions))
    if bool in (field.type, *get_args(field.type))
}
_MOST_FILES = 20


def flag(option: str) -> str:
    return f"--{option.replace('_', '-')}"


@dataclass(frozen=True)
class Input:
    """A data file as `verify` read it.

    Attributes:
        options: The reading options that were applied.
        absent_labels: The label files that result.json names and the user did not give, by side.
    """

    name: str
    table: Table
    options: dict[str, Any]
    absent_labels: dict[str, str]

    @classmethod
    def read(
        cls, kind: JobKind, path: Path, entry: Record, placement: Placement, labels: dict[str, str]
    ) -> Self:
        entry, table = as_first_read(entry, lambda e: kind.read_again(path, e, placement, **labels))
        options = replayed_options(path, entry) | labels
        absent = {
            side: file
            for option, side in LABEL_FILES.items()
            if option not in labels and (file := entry["options"].get(option)) is not None
        }
        return cls(path.absolute().name, table, options, absent)

    def without_replaced_names(self) -> Table:
        unnamed: dict[str, Any] = dict.fromkeys(self.absent_labels)
        return replace(self.table, **unnamed)

    def replaced_names(self) -> set[str]:
        """The file's own names on those sides. Numbers are left out, as most only count lines."""
        sides = (getattr(self.table, side) or () for side in self.absent_labels)
        return {name for names in sides for name in names if not name.isdecimal()}

    def unchecked_label_files(self) -> Iterator[str]:
        for side, file in self.absent_labels.items():
            phrase = f"the label file {quoted(file)}"
            has_own = getattr(self.table, side) is not None
            yield f"{phrase}, whose names replace those in {self.name}" if has_own else phrase

    def reading(self) -> str:
        """The file and its options, as they are typed."""
        words = (word for option in self.options.items() for word in _typed(*option))
        return f"{self.name} read with {shlex.join(words)}"

    def entry(self) -> Record:
        shape, notes = list(self.table.values.shape), self.table.notes
        return {"name": self.name, "options": self.options, "shape": shape, "notes": notes}


def _typed(option: str, value: Any) -> list[str]:
    # A reader would take the text "false" for true, and the claim would seem to say the opposite.
    if isinstance(value, bool) != (option in _SWITCHES):
        raise TypeError(f"{option} cannot be {value!r}")
    if isinstance(value, bool):
        return [flag(option if value else f"no_{option}")]
    values = value if isinstance(value, list) else [value]
    return [word for each in values for word in (flag(option), str(each))]


def unchecked_fields(kind: JobKind, true: Record, record: Record) -> list[str]:
    """A phrase for all that result.json holds besides the fields in `true`."""
    words, phrases = _NAMES | dict(kind.unchecked), []
    unproved: dict[str, list[str]] = {}
    for keys, number in _beyond(true, record, ()):
        if keys[0] in _ABOUT_THE_RUN:
            continue
        phrase = words.get(keys[-1], f"the field {quoted('.'.join(keys))}")
        if number is None:
            phrases.append(phrase)
        else:
            unproved.setdefault(phrase, []).append(str(number))
    numbered = (f"{phrase} (no. {', '.join(numbers)})" for phrase, numbers in unproved.items())
    return [*numbered, *dict.fromkeys(phrases), "the author's notes and other settings"]


def _beyond(
    true: Any, saved: Any, keys: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], int | None]]:
    """The keys of each field that only `saved` has; or of each unproved entry, with its number."""
    if isinstance(true, dict):
        for key, value in saved.items():
            if key in true:
                yield from _beyond(true[key], value, (*keys, key))
            elif value is not None and value != []:
                yield (*keys, key), None
    elif isinstance(true, list) and true and isinstance(true[0], dict):
        for number, (entry, saved_entry) in enumerate(zip(true, saved, strict=True), 1):
            if entry.get("status") == Status.UNPROVED:
                yield keys, number
            else:
                yield from _beyond(entry, saved_entry, keys)


def unchecked_files(folder: Path, read: list[Path]) -> list[str]:
    """A phrase for all that is in the folder, whatever result.json lists, and was not `read`."""
    known = {path.parent.resolve() / path.name for path in read}
    names = sorted(path.name for path in folder.resolve().iterdir() if path not in known)
    return [f"the file{'s' * (len(names) > 1)} {listed(names, _MOST_FILES)}"] if names else []
