"""`planted demo`."""

from .options import OUTPUT, READING, Output


def demo(*, output: Output = OUTPUT) -> int:
    """Find and prove blocks in handwritten digits, and write a report. Needs no download."""
    from ..jobs import demo
    from ..jobs.sources import Source
    from .run import run

    output, table = output.with_folder("planted-demo"), demo.digits()
    assert output.output is not None
    source = Source(output.output / demo.FILE, READING)
    extras = {demo.FILE: demo.as_csv(table)}
    return run(demo.KIND, [source], demo.SETTINGS, output, data=[table], extras=extras)
