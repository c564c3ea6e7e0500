"""What the four calls share: their options, their units and their count of steps."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._core.effort import Effort
from .._core.inputs import Seed, as_choice, as_generator, as_number
from .._core.progress import Progress, ProgressCallback, as_callback
from .._core.referee import Ruling
from ..check import InputError
from ..check.recovery import Claim, Data, Finding
from .referee import referee_for

METHODS = ("auto", "convex")

# Beyond these multiples of the data's size, noise drowns it or is lost in its rounding.
_LEAST_PENALTY, _MOST_PENALTY = 1e-25, 1e25


@dataclass(frozen=True)
class Options:
    """The keywords that every call has, checked, in the caller's units."""

    noise: float | None
    penalty: float | None
    convex: bool
    effort: Effort
    proving: bool
    rng: np.random.Generator
    progress: ProgressCallback

    @classmethod
    def of(
        cls,
        noise: float | None,
        penalty: float | None,
        method: str,
        prove: bool | float,
        rng: Seed,
        progress: ProgressCallback | None,
    ) -> "Options":
        if noise is not None and penalty is not None:
            raise InputError("noise sets the penalty, so give only one of them")
        effort = Effort.of(prove)
        return cls(
            None if noise is None else as_number("noise", noise, 0, 1e300),
            None if penalty is None else as_number("penalty", penalty, 0, 1e300),
            as_choice("method", method, METHODS) == "convex",
            effort,
            bool(prove),
            as_generator(rng),
            as_callback(progress),
        )

    @property
    def demands_exact(self) -> bool:
        return self.noise == 0 or self.penalty == 0

    @property
    def is_noisy(self) -> bool:
        return bool(self.noise or self.penalty)

    @property
    def may_refit(self) -> bool:
        return not (self.convex or self.penalty)


class Task:
    """One call: its data as the checker sees it, and its options. Solvers work in its units."""

    def __init__(
        self,
        problem: str,
        data: Data,
        examine: Callable[[Any, Claim, dict[str, np.ndarray]], Finding],
        options: Options,
    ) -> None:
        self.data, self.options, self.rng = data, options, options.rng
        self.referee = referee_for(problem, data, examine, options.proving)

    def steps(self, stage: str, count: int) -> Iterator[int]:
        for step in range(count):
            self.options.progress(Progress(stage, step, None))
            yield step

    def proof_steps(self, count: int) -> Iterator[int]:
        for step in self.options.effort.steps(count):
            self.options.progress(Progress("proof", step, None))
            yield step

    @property
    def given_noise(self) -> float:
        """Zero if it is to be estimated."""
        return self.given_penalty(1.0) if self.options.noise else 0.0

    def given_penalty(self, penalty_per_noise: float) -> float:
        """The penalty that the caller set, directly or through `noise`."""
        data, options = self.data, self.options
        with np.errstate(over="ignore", under="ignore"):
            if options.noise:
                penalty = np.ldexp(options.noise, -data.exponent) * penalty_per_noise
            else:
                penalty = np.ldexp(options.penalty or 0.0, -data.exponent - data.map_exponent)
        return float(np.clip(penalty, _LEAST_PENALTY, _MOST_PENALTY))

    def in_callers_units(self, solution: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore", under="ignore"):
            values = np.ldexp(solution, self.data.exponent - self.data.map_exponent)
        if not (np.isfinite(values).all() and np.array_equal(values != 0, solution != 0)):
            raise InputError("the solution is beyond the range of float64; rescale the data")
        return values

    def standing(self, ruling: Ruling) -> dict[str, Any]:
        """A result's `status`, `gap` and `certificate`, which names any outliers."""
        certificate, outliers = ruling.certificate, self.data.outliers
        if certificate and outliers.size:
            certificate = replace(certificate, arrays=certificate.arrays | {"outliers": outliers})
        return {"status": ruling.status, "gap": ruling.gap, "certificate": certificate}

    def levels(self, penalty: float, noise: float) -> dict[str, Any]:
        """A result's `noise` and `penalty`."""
        data = self.data
        with np.errstate(over="ignore", under="ignore"):
            deviation = np.ldexp(noise, data.exponent)
            weight = np.ldexp(penalty, data.exponent + data.map_exponent)
        return {
            "noise": self.options.noise or float(deviation),
            "penalty": self.options.penalty or float(weight),
        }


def inconsistent(misfit: float) -> InputError:
    return InputError(
        f"the measurements are inconsistent: the closest fit misses them by {misfit:.2g} of their "
        "size, so none is exact; give their standard deviation as noise=, or leave noise out to "
        "have it estimated"
    )
