"""The greedy loop: choose a block, prove it, take it out, and repeat.

With a given θ this is the algorithm of Doan and Vavasis (2013), "Finding approximately rank-one
submatrices with the nuclear norm and ℓ₁-norm". The rule that chooses never sees the prover, whose
only say is to hand back a strictly better block at the same θ. The default rule declines even that.
"""

from collections import deque
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

from .choose import Choice, Rule
from .deflate import Deflation, Residual
from .proof.prover import Proof, Prover, WarmStart
from .proof.queue import ProofQueue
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
    threads: int = 0,
) -> StopReason:
    """Add blocks to `state.steps` until there are `most`, or the rule ends the run.

    `threads` is as in `ProofQueue`.
    """
    if rule.keeps_its_choice:
        return _search_and_prove(state, residual, rule, prover, most, on_choice, on_step, threads)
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


def _search_and_prove(
    state: State,
    residual: Residual,
    rule: Rule,
    prover: Prover,
    most: int | None,
    on_choice: Callable[[Choice], object],
    on_step: Callable[[], object],
    threads: int,
) -> StopReason:
    """No proof changes a choice, so the search may run ahead of the proofs.

    A checkpoint holds only finished steps, so it gets the rule's state as it was after the last.
    """
    reason, rule_state, passed = StopReason.REQUESTED, state.rule_state, deque[Any]()

    def search() -> Iterator[Step]:
        nonlocal reason
        deflations = [step.deflation for step in state.steps if step.deflation]
        while len(deflations) != most:
            residual.take_out(deflations)
            choice = rule.choose(residual, rule_state)
            if isinstance(choice, StopReason):
                reason = choice
                return
            choice = _with_stability(residual, choice)
            deflations.append(rule.deflation(residual, rule_state, choice))
            passed.append(deepcopy(rule_state) if threads else rule_state)
            yield Step(choice, None, deflations[-1])

    def on_proof() -> None:
        state.rule_state = passed.popleft()
        on_step()

    prove_in_order(search(), state.steps, residual, prover, on_choice, on_proof, threads)
    return reason


def prove_in_order(
    found: Iterator[Step],
    steps: list[Step],
    residual: Residual,
    prover: Prover,
    on_choice: Callable[[Choice], object],
    on_step: Callable[[], object],
    threads: int,
) -> None:
    """Add each found step to `steps`, with its proof. It is found when `residual` is its own."""
    waiting: deque[Step] = deque()

    def finish() -> None:
        step = waiting.popleft()
        if prover.active:
            on_choice(step.choice)
        proof = queue.take()
        prover.record(proof, step.deflation)
        steps.append(replace(step, proof=proof))
        on_step()

    with ProofQueue(prover, [step.proof for step in steps], threads) as queue:
        for step in found:
            waiting.append(step)
            queue.put(residual.matrix, step.choice, step.deflation)
            while queue.is_due:
                finish()
        while waiting:
            finish()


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
    if rule.keeps_its_choice:
        pair = prover.settled(residual.matrix, choice.theta, choice.pair)
        proof = prover.prove_as_is(residual.matrix, choice.theta, pair, choice.runners_up)
        return Step(_with_stability(residual, choice), proof)
    pair, proof, state.warm_start = prover.prove(
        residual.matrix, choice.theta, choice.pair, choice.runners_up, state.warm_start
    )
    if pair is not choice.pair:
        choice = rule.test(residual, state.rule_state, choice.theta, pair)
    if isinstance(choice, StopReason):
        return choice
    return Step(_with_stability(residual, choice), proof)


def _with_stability(residual: Residual, choice: Choice) -> Choice:
    """Not for an untested block at a given θ, which may have cost only a few passes."""
    if choice.stability is not None or (choice.separation is None and choice.significance is None):
        return choice
    return replace(choice, stability=stability(residual.matrix, choice))
