"""The two ways that a check can end early."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """The input cannot be used. The message names the cause and the remedy."""


class MissingValues(InputError):
    """The matrix has NaN or masked entries, which only some problems take."""


class Rejected(Exception):
    """A certificate does not establish its claim."""


def require(condition: object, reason: str) -> None:
    """Reject unless `condition` holds. State it positively, so that a NaN fails it."""
    if not condition:
        raise Rejected(reason)


@contextmanager
def reading(what: str) -> Iterator[None]:
    """Stores and their codecs raise a dozen unrelated types when they are damaged."""
    try:
        yield
    except (InputError, Rejected, MemoryError):
        raise
    except Exception as cause:
        raise InputError(
            f"cannot read {what}: {cause}; see that its store is open, whole and undamaged"
        ) from cause
