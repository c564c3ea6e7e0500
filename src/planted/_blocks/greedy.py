"""The greedy loop: choose a block, prove it, take it out, and repeat.

With a given θ this is the algorithm of Doan and Vavasis (2013), "Finding approximately rank-one
submatrices with the nuclear norm and ℓ₁-norm". The rule that chooses never sees the prover, whose
only say is to hand back a strictly better block at the same θ. The default rule declines even that.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from .choose import Choice, Rule
from .deflate import Deflation, Residual
from .proof.prover import Proof, Prover, WarmStart
from .results import StopReason
from .stability import stability


@dataclass(frozen=True)
class Step:
    """One block. Only a block that is to be taken out has a deflation."""

    choice: Choice
    proof: Proof | None = None
    deflation: Deflation | None = None


@dataclass
class State:
    """All that one block passes to the next, and so all that a checkpoint holds.

    The residual and the certificates are functions of the data and of `steps`.
    """

    rule_state: Any
    warm_start: WarmStart | None = None
    steps: list[Step] = field(default_factory=list)


def greedy(
    state: State,
    residual: Residual,
    rule: Rule,
    prover: Prover,
    most: int | None,
    on_choice: Callable[[Choice], object],
    on_step: Callable[[], object],
) -> StopReason:
    """Add blocks to `state.steps` until there are `most`, or the rule ends the run."""
    while len(state.steps) != most:
        residual.take_out([step.deflation for step in state.steps if step.deflation])
        step = next_block(state, residual, rule, prover, on_choice)
        if isinstance(step, StopReason):
            return step
        step = replace(step, deflation=rule.deflation(residual, state.rule_state, step.choice))
        prover.record(step.proof, step.deflation)
        state.steps.append(step)
        on_step()
    return StopReason.REQUESTED


def next_block(
    state: State,
    residual: Residual,
    rule: Rule,
    prover: Prover,
    on_choice: Callable[[Choice], object] = lambda _: None,
) -> Step | StopReason:
    """Choose, then certify."""
    choice = rule.choose(residual, state.rule_state)
    if isinstance(choice, StopReason):
        return choice
    if not prover.active:
        return Step(_with_stability(residual, choice))
    on_choice(choice)
    pair, proof, state.warm_start = prover.prove(
        residual.matrix, choice.theta, choice.pair, choice.runners_up, state.warm_start
    )
    if pair is not choice.pair and rule.keeps_its_choice:
        proof = prover.bound(residual.matrix, choice.theta, choice.pair, pair, state.warm_start)
    elif pair is not choice.pair:
        choice = rule.test(residual, state.rule_state, choice.theta, pair)
    if isinstance(choice, StopReason):
        return choice
    return Step(_with_stability(residual, choice), proof)


def _with_stability(residual: Residual, choice: Choice) -> Choice:
    """Not for an untested block at a given θ, which may have cost only a few passes."""
    if choice.separation is None and choice.significance is None:
        return choice
    return replace(choice, stability=stability(residual.matrix, choice.theta, choice.pair))
