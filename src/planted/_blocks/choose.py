"""What the loop asks of a rule: which block is next, whether it counts, and how it is taken out.

`rules/given.py` and `rules/automatic/` are the two rules.
"""

from dataclasses import dataclass
from typing import Protocol, TypeVar

from .deflate import Deflation, Residual
from .null import Significance
from .polish import Pair
from .results import StopReason
from .search import Candidates

RuleResidual = TypeVar("RuleResidual", bound=Residual, contravariant=True)
RuleState = TypeVar("RuleState")


@dataclass(frozen=True)
class Choice:
    """A block at its θ, and the outcome of its test.

    `runners_up` are the other blocks that the search met at that θ: a hint that speeds the proof.
    """

    theta: float
    pair: Pair
    background: bool = False
    significance: Significance | None = None
    runners_up: Candidates | None = None
    separation: float | None = None
    stability: float | None = None


class Rule(Protocol[RuleResidual, RuleState]):
    """A rule holds only what the data and the options fix.

    What it learns from one block for the next, random numbers included, goes in its state: a
    dataclass that it updates in place, made of the classes that `checkpoint.py` lists.
    """

    @property
    def theta(self) -> float:
        """The given θ, or a typical one. A result without a block reports it."""

    @property
    def keeps_its_choice(self) -> bool:
        """Whether a block stays, and is only bounded, when its proof meets a better one."""

    def start(self, shape: tuple[int, int], seeds: list[int]) -> RuleState:
        """The state before the first block, given a seed for the search and one for the tests."""

    def choose(self, residual: RuleResidual, state: RuleState) -> Choice | StopReason:
        """The next block, polished and tested, or why there is none."""

    def test(
        self, residual: RuleResidual, state: RuleState, theta: float, pair: Pair
    ) -> Choice | StopReason:
        """Exactly this block with the outcome of its test, or why the run ends before it."""

    def deflation(self, residual: RuleResidual, state: RuleState, choice: Choice) -> Deflation:
        """How to take a block out. It is called once for each block that is kept."""
