"""What the checker says about a certificate."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Verdict:
    """The outcome of `verify`; true exactly when the certificate was accepted.

    Attributes:
        ok: Whether the claim is established.
        claim: What is established, in one sentence; empty after a rejection.
        reason: Why the certificate was rejected; empty otherwise.
        gap: No answer is better by more than this, relatively.
        delta: The claim is about data within this relative distance of the given data. For a
            weighting or a background, it is each table that lies so near its definition.
        failure_probability: The chance that this check would accept a false claim. It is zero
            unless a norm was bounded by the randomised test, and never above 1e-12.
    """

    ok: bool
    claim: str = ""
    reason: str = ""
    gap: float = math.inf
    delta: float = 0.0
    failure_probability: float = 0.0

    def __bool__(self) -> bool:
        return self.ok


def relative_gap(objective: float, bound: float) -> float:
    """|objective - bound| / max(|objective|, |bound|), and zero when both are."""
    return abs(objective - bound) / max(abs(objective), abs(bound)) if objective != bound else 0.0
