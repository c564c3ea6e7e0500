"""Users' text, made safe to show."""

import re
from collections.abc import Sequence

# Control characters can move a terminal's cursor, and direction marks can reorder a line.
_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str, most: int | None = None) -> str:
    """One line of at most `most` characters, with unprintable ones spelled as escapes."""
    text = _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)
    return text if most is None or len(text) <= most else f"{text[: most - 1]}…"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def qualified(claim: str, readings: Sequence[str], unchecked: Sequence[str]) -> str:
    """A claim as one sentence with how the data was read, and a second on what it leaves out."""
    if readings:
        claim = f"For {', and '.join(readings)}: {claim[0].lower()}{claim[1:]}"
    return printable(f"{claim} Not checked: {'; '.join(unchecked)}." if unchecked else claim)


def significant(number: float) -> str:
    """Three digits, or all those of a whole number in the thousands or millions."""
    return f"{number:,.0f}" if 999.5 <= abs(number) < 1e7 else f"{number:#.3g}".rstrip(".")
