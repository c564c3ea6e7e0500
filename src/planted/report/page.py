"""What a report says, apart from how it looks. All text is plain: none is taken as markup."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy import ndarray


@dataclass(frozen=True)
class Listing:
    """A short table.

    Attributes:
        numeric: The headings of the columns that hold numbers.
        links: By heading, what a column's numbers count. With "block", 3 leads to "Block 3".
    """

    title: str
    text: str
    headings: list[str]
    rows: list[list[str]]
    numeric: tuple[str, ...] = ()
    glossary: dict[str, str] = field(default_factory=dict)
    links: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Picture:
    """A figure of this size in inches, which `draw` fills.

    An artist whose `gid` is a card's anchor, such as "block-3", leads to that card.
    """

    title: str
    text: str
    draw: Callable[["Axes"], object]
    size: tuple[float, float] = (9, 6)


@dataclass(frozen=True)
class Film:
    """Grey frames with values from 0 to 1, by their captions. A page has at most one."""

    title: str
    text: str
    frames: Mapping[str, "ndarray"]


@dataclass(frozen=True)
class Ranking:
    """Names in order, with any numbers that order them, which `measure` names.

    `total` is the length of the whole list, if this is only its start.
    """

    title: str
    names: Sequence[str]
    weights: Sequence[float] = ()
    measure: str = "weight"
    total: int | None = None


@dataclass(frozen=True)
class Card:
    """One thing that was found: a line that opens to show the rest.

    Attributes:
        anchor: What tables and pictures call it, such as "block-3".
        facts: Figures, by terms that the section's glossary explains.
        excerpts: The names and the starts of texts.
        image: Colours from 0 to 1, height x width x 3.
        inside: The cards that belong to this one.
    """

    title: str
    text: str
    rankings: list[Ranking]
    anchor: str = ""
    facts: dict[str, str] = field(default_factory=dict)
    excerpts: list[tuple[str, str]] = field(default_factory=list)
    image: "ndarray | None" = None
    inside: list["Card"] = field(default_factory=list)


@dataclass(frozen=True)
class Members:
    """Cards of ranked names, with one box that searches them all. A page has at most one.

    Attributes:
        others: Further names that the search knows, by what it says of them: "is in no block".
        unknown: What it says of any other name.
    """

    title: str
    text: str
    cards: list[Card]
    glossary: dict[str, str] = field(default_factory=dict)
    others: list[tuple[str, Sequence[str]]] = field(default_factory=list)
    unknown: str = "is in none of these lists"


Section: TypeAlias = Listing | Picture | Film | Members


@dataclass(frozen=True)
class Recheck:
    """The command that rechecks a proof, the files that it reads, and what it does not check."""

    command: str
    data_files: list[str]
    folder: str
    unchecked: list[str]


@dataclass(frozen=True)
class Page:
    """A whole report.

    Attributes:
        lead: The answer, in a sentence or two.
        inputs: For each input file, its description and the reader's notes.
        settings: The options that shaped the answer.
        recheck: None if there is no proof.
        files: The files that lie beside the report.
    """

    title: str
    lead: str
    sections: list[Section]
    inputs: list[tuple[str, list[str]]]
    settings: dict[str, str]
    recheck: Recheck | None
    files: list[str]
    version: str
