"""What a report says, apart from how it looks. All text is plain: none is taken as markup."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Listing:
    """A short table. Columns whose heading is in `numeric` are aligned to the right."""

    title: str
    text: str
    headings: list[str]
    rows: list[list[str]]
    numeric: tuple[str, ...] = ()
    glossary: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Picture:
    """A figure of this size in inches, which `draw` fills."""

    title: str
    text: str
    draw: Callable[["Axes"], object]
    size: tuple[float, float] = (9, 6)


@dataclass(frozen=True)
class Ranking:
    """Names with their weights, the heaviest first."""

    title: str
    names: Sequence[str]
    weights: Sequence[float]


@dataclass(frozen=True)
class Group:
    title: str
    text: str
    rankings: list[Ranking]


@dataclass(frozen=True)
class Members:
    """Groups of ranked names, with one box that searches them all. A page has at most one."""

    title: str
    text: str
    groups: list[Group]


Section: TypeAlias = Listing | Picture | Members


@dataclass(frozen=True)
class Page:
    """A whole report.

    Attributes:
        lead: The answer, in a sentence or two.
        inputs: For each input file, its description and the reader's notes.
        settings: The options that shaped the answer.
        command: The command that rechecks the proof, or None if there is none.
        files: The files that lie beside the report.
    """

    title: str
    lead: str
    sections: list[Section]
    inputs: list[tuple[str, list[str]]]
    settings: dict[str, str]
    command: str | None
    files: list[str]
    version: str
