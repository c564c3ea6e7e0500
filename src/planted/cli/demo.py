"""`planted demo`."""

from dataclasses import replace

from .options import OUTPUT, READING, Output


def demo(*, output: Output = OUTPUT) -> int:
    """Find and prove blocks in handwritten digits, and write a report. Needs no download."""
    from ..jobs import demo
    from ..jobs.folder import unused_path
    from ..jobs.sources import Source
    from .run import run

    folder, table = output.output or unused_path("planted-demo"), demo.digits()
    source = Source(folder / demo.FILE, READING)
    output = replace(output, output=folder)
    return run("blocks", [source], demo.SETTINGS, output, [table], {demo.FILE: demo.as_csv(table)})
