"""What the benchmarks share: the command line, the clock, and Markdown tables."""

import argparse
import statistics
import time
from pathlib import Path


def main(description, parts):
    """Run the parts named on the command line, or else all.

    Each part takes the options, and prints the Markdown that stands for it in docs/benchmarks.md.
    """
    names = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", help=", ".join(names))
    parser.add_argument("--data", type=Path, help="the folder of data sets")
    parser.add_argument("--only", nargs="+", help="the cases to run, where a part has several")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(names):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    for name in options.parts or names:
        names[name](options)


def chosen(options, cases):
    return [case for case in cases if not options.only or case in options.only]


def timed(function, *arguments, repeats=1, **options):
    """The median seconds of a call, and its result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function(*arguments, **options)
        times.append(time.perf_counter() - start)
    return statistics.median(times), result


def cpu_timed(function, *arguments, **options):
    """The CPU seconds of one call, and its result."""
    start = time.process_time()
    result = function(*arguments, **options)
    return time.process_time() - start, result


def warm(function, *arguments, **options):
    """As `timed`: the median of three more calls, unless the first takes over two seconds."""
    seconds, result = timed(function, *arguments, **options)
    return (seconds, result) if seconds > 2 else timed(function, *arguments, repeats=3, **options)


def duration(seconds):
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def ratio(peer, ours):
    """How many times faster we are. A loss is in bold."""
    value = peer / ours
    text = f"{value:,.0f}×" if value >= 10 else f"{value:.2g}×"
    return text if value >= 1 else f"**{text}**"


def header(*names):
    row(*names)
    print("|" + "---|" * len(names))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
