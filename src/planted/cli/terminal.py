"""Printing. The answer goes to standard output; notes, progress and errors to standard error."""

import io
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from .._text import printable

if TYPE_CHECKING:
    from .._core.progress import Progress, ProgressCallback
    from ..report import Listing

_LEAST_WIDTH = 80
_PIPED_WIDTH = 200
_MOST_NAMES = 5


def prepare_streams() -> None:
    """Let a name be printed, as an escape, where the locale has no character for it."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def note(*lines: str) -> None:
    print(*map(printable, lines), sep="\n", file=sys.stderr)


def fail(message: str) -> int:
    note(f"planted: {' '.join(message.splitlines())}")
    return 2


def answer(text: str) -> None:
    try:
        sys.stdout.write(text)
        sys.stdout.flush()
    except OSError as cause:
        # Python flushes again on exit, and would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(cause, BrokenPipeError):  # A reader such as `head` has seen enough.
            from ..check import InputError

            raise InputError(f"cannot write the output: {cause.strerror}") from cause


def as_text(listings: list["Listing"], lead: str) -> str:
    tables = "\n".join(_aligned(listing) for listing in listings if listing.rows)
    return f"{tables}{printable(lead)}\n"


def _aligned(listing: "Listing") -> str:
    """A listing as aligned columns, with the names cut to the terminal's width."""
    from rich.cells import cell_len, set_cell_size

    rows = [[printable(cell) for cell in row] for row in (listing.headings, *listing.rows)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    room = shutil.get_terminal_size().columns if sys.stdout.isatty() else _PIPED_WIDTH
    while sum(widths) + 2 * len(widths) > max(room, _LEAST_WIDTH) and max(widths) > 12:
        widths[widths.index(max(widths))] -= 1

    def fitted(cell: str, heading: str, width: int) -> str:
        if cell_len(cell) > width:
            return f"{set_cell_size(cell, width - 3)}..."
        return cell.rjust(width) if heading in listing.numeric else set_cell_size(cell, width)

    lines = ["  ".join(map(fitted, row, listing.headings, widths)).rstrip() for row in rows]
    return "\n".join([*lines, ""])


@contextmanager
def progress_bar(activity: str) -> Iterator["ProgressCallback | None"]:
    """Show a bar while the work lasts, and give its callback. Nothing is shown when piped."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress as bars
    from rich.console import Console, Group
    from rich.live import Live
    from rich.text import Text

    console = Console(stderr=True)
    columns = bars.TextColumn("{task.description}", markup=False), bars.BarColumn()
    display = bars.Progress(*columns, bars.TimeElapsedColumn(), console=console)
    live = Live(display, console=console, transient=True, redirect_stdout=False)
    tasks = {"": display.add_task(activity, total=None)}
    lines: dict[int, Text] = {}

    def update(progress: "Progress") -> None:
        proving = progress.result is not None and progress.stage == "proofs"
        if not proving:
            if progress.stage not in tasks:
                tasks[progress.stage] = display.add_task("", total=None)
            count = f"{progress.done}" + (f" of {progress.total}" if progress.total else "")
            display.update(
                tasks[progress.stage],
                description=f"  {progress.stage}: {count}",
                completed=progress.done,
                total=progress.total,
            )
        if progress.result is not None:
            # A block's line appears when it is found, and is rewritten when its proof is done.
            number = progress.done + proving
            line = _block_line(number, progress.result, proving)
            lines[number] = Text(line, no_wrap=True, overflow="ellipsis")
            latest = list(lines.values())[-max(console.height - len(tasks) - 1, 1) :]
            live.update(Group(*latest, display), refresh=proving)

    with live:
        yield update


def _block_line(number: int, block: Any, proving: bool) -> str:
    size = f"{block.rows.size:>7,} x {block.cols.size:<7,}"
    heaviest = abs(block.v[block.cols]).argsort()[::-1][:_MOST_NAMES] if block.col_names else ()
    names = ", ".join(block.col_names[at] for at in heaviest)
    return printable(f"{number:>4} {size} {'proving...' if proving else block.status:<10}  {names}")
