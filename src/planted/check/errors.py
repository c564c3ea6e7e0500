"""The two ways that a check can end early."""


class InputError(ValueError):
    """The input cannot be used. The message names the cause and the remedy."""


class Rejected(Exception):
    """A certificate does not establish its claim."""


def require(condition: object, reason: str) -> None:
    """Reject unless `condition` holds. State it positively, so that a NaN fails it."""
    if not condition:
        raise Rejected(reason)
