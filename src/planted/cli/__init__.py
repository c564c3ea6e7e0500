"""The `planted` command: argument parsing and printing.

A command is a function in a module of its name. It imports the library inside its body, so that
`planted --help` loads neither NumPy nor Numba.
"""

import os
import sys
import traceback
from collections.abc import Sequence
from importlib import import_module

from cyclopts import App, CycloptsError, Parameter

from .process import tune_process
from .terminal import fail, note, prepare_streams

COMMANDS = (
    "demo",
    "blocks",
    "topics",
    "apply",
    "nmf",
    "sparse-vector",
    "sparse-basis",
    "pursuit",
    "complete",
    "robust-pca",
    "clique",
    "clusters",
    "tensor",
    "prove",
    "verify",
)

FAILED, INTERRUPTED = 3, 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command.

    The status is 0 for an answer, 1 for a rejection, 2 for bad input and 3 for any other failure.
    """
    prepare_streams()
    if arguments is None:
        tune_process()
    try:
        command, bound, _ = _app().parse_args(arguments, print_error=False, exit_on_error=False)
        return command(*bound.args, **bound.kwargs) or 0
    except CycloptsError as error:
        return fail(f"{error} See --help.")
    except KeyboardInterrupt:
        note("planted: interrupted; nothing was saved")
        return INTERRUPTED
    except MemoryError:
        return fail("there is not enough memory for this data")
    except Exception as error:
        # Looked up and not imported, since the failure may be that NumPy cannot be imported.
        errors = sys.modules.get("planted.check.errors")
        if errors and isinstance(error, errors.InputError):
            return fail(str(error))
        return _unexpected(error)


def _unexpected(error: Exception) -> int:
    """Python's own status for an exception is 1, which would read as a rejection."""
    if os.environ.get("PLANTED_TRACEBACK"):
        note(*"".join(traceback.format_exception(error)).splitlines())
    fail(f"unexpected failure: {error!r}. Set PLANTED_TRACEBACK=1 to see where, for a bug report.")
    return FAILED


def _app() -> App:
    app = App(
        name="planted",
        help="Find the structure hidden in a matrix, with a proof that anyone can recheck.",
        version=lambda: import_module("planted").__version__,
        default_parameter=Parameter(negative_iterable=(), show_default=False),
    )
    for place, name in enumerate(COMMANDS):
        function = name.replace("-", "_")
        app.command(getattr(import_module(f".{function}", __name__), function), sort_key=place)
    return app
