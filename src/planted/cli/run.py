"""The steps of every command that solves something: read, solve, save and print."""

from .._core.inputs import Table
from .._core.result import Interrupted, Status
from .._text import printable
from ..jobs.folder import REPORT, Destination
from ..jobs.job import Job, as_json, possible_files
from ..jobs.kind import Settings, Solved, kind_named
from ..jobs.sources import Source, describe
from . import INTERRUPTED
from .options import OutputOptions
from .terminal import answer, as_text, note, progress_bar


def run(
    kind_name: str,
    sources: list[Source],
    settings: Settings,
    output: OutputOptions,
    data: list[Table] | None = None,
    extras: dict[str, bytes] | None = None,
) -> int:
    """Run a job and return the exit status.

    Args:
        settings: What the kind's `solve` is given, as JSON values.
        data: The sources' contents, if they are not to be read from their files.
        extras: More files for the result folder, by name.
    """
    kind, destination = kind_named(kind_name), None
    if output.output is not None:
        names = (*possible_files(kind), *(extras or ()))
        inputs = [] if data else [source.path for source in sources]
        destination = Destination(output.output, names, output.overwrite, inputs)
        destination.check()
    if data is None:
        with progress_bar("Reading"):
            data = [source.read() for source in sources]
    for source, table in zip(sources, data, strict=True):
        note(describe(source.name, table), *(f"  {line}" for line in table.notes))

    status = 0
    try:
        with progress_bar("Searching") as progress:
            result = kind.solve(data, settings, progress)
    except Interrupted as interrupt:
        if interrupt.result.status == Status.NOTHING:
            raise
        result, status = interrupt.result, INTERRUPTED
    job = Job(kind, sources, Solved(data, settings, result))

    try:
        if destination:
            with progress_bar("Saving"):
                job.save(destination, extras)
    finally:  # The answer is shown even if it could not be saved.
        record = job.record
        answer(as_json(record) if output.json else as_text(kind.summary(record), kind.lead(record)))
    if destination is None:
        note("Give -o FOLDER to save a report, the tables and the certificate.")
        return status
    if job.has_certificate:
        note(f"Recheck: {job.recheck_command(destination.path)}")
    where = f"Report: {destination.path / REPORT}"
    if output.json:
        note(where)
    else:
        answer(f"{printable(where)}\n")
    return status
