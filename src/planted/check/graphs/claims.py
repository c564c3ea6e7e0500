"""What the claims about cliques and bicliques share: a size, and a whole number above it."""

from ..errors import require
from ..fields import Fields


def read_bound(claim: Fields, size: int) -> int:
    """The stated upper bound, once the stated status agrees with it."""
    bound = claim.number("upper_bound", size, 2**52)
    require(bound.is_integer(), "the upper bound is not a whole number")
    claim.choice("status", ("proved" if bound == size else "bounded",))
    return int(bound)
