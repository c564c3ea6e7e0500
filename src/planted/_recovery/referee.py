"""Writes a fit's evidence up as a claim, and submits it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from .._core.referee import Referee, Ruling
from .._core.result import Status
from .._data.threads import start
from ..check import Certificate
from ..check.exports import Fields
from ..check.recovery import Claim, Data, Finding


def referee_for(
    problem: str,
    data: Data,
    examine: Callable[[Any, Claim, dict[str, np.ndarray]], Finding],
    proving: bool,
) -> Referee:
    def gap_of(offer: Certificate) -> float:
        claim = Claim.of(Fields(offer.claim, "the claim"), robust="lam" in offer.claim)
        return examine(data, claim, offer.arrays).gap

    # Hashing the data runs beside the search.
    digest = start(1000 * data.b.size, data.digest) if proving else data.digest
    return Referee(problem, gap_of, digest)


def submit_fit(
    referee: Referee,
    arrays: dict[str, np.ndarray],
    status: Status,
    penalty: float,
    norm: float,
    lam: float | None = None,
    **flags: bool,
) -> Ruling | None:
    """The ruling on this evidence for a `Claim`, or None if it is rejected."""
    claim = {"status": str(status), "penalty": penalty, "norm": norm}
    claim |= {name: True for name, is_set in flags.items() if is_set}
    ruling = referee.submit(claim if lam is None else claim | {"lam": lam}, arrays)
    if not (ruling and ruling.certificate):
        return None
    # Another machine's rounding must not push the gap above the stated one.
    gap = min(1.0, 1.001 * ruling.gap + min(ruling.gap, 1e-9) + 1e-14)
    stated = ruling.certificate.claim | {"gap": gap}
    return Ruling(status, gap, replace(ruling.certificate, claim=stated))
