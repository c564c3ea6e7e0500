"""Checks a certificate for a sequence of blocks, rebuilding each residual from the data."""

import sys
from typing import Any

from ..both_ways import PARTIAL_SUMS
from ..certificate import Certificate
from ..chunks import Chunks, as_chunks
from ..data import padded
from ..digest import digest
from ..errors import Rejected, require
from ..fields import Fields
from ..norms import FAILURE_BUDGET
from ..verdict import Verdict, relative_gap
from ..weighting import CLAIMED_WEIGHTINGS, apply_weighting
from .background import MODELS
from .bounds import Bounds, check_witness
from .evidence import SIGN_NAMES, Solution, Witness
from .excess import Excess
from .missing import FILL_AGREEMENT, FILLED_WEIGHTINGS, Fill, Incomplete
from .residual import Residual
from .searched import AGREEMENT

_OBJECTIVE_TOLERANCE = 1e-6
# Earlier releases split fewer sums, and stated objectives with a larger allowance.
_ROUNDING_TOLERANCE = 4 * PARTIAL_SUMS


def failure_share(index: int) -> float:
    """Block `index`'s part of the failure budget. The parts add up to less than the whole."""
    return FAILURE_BUDGET / ((index + 1) * (index + 2))


def check_blocks(data: Any, certificate: Certificate) -> Verdict:
    claim, arrays = Fields(certificate.claim, "the claim"), Fields(certificate.arrays, "the file")
    matrix, fill = _matrix(data, str(certificate.digest), claim, arrays)
    weighting = CLAIMED_WEIGHTINGS[claim.choice("weighting", CLAIMED_WEIGHTINGS)]
    blocks = claim.take("blocks")
    require(isinstance(blocks, list) and blocks, "the claim lists no blocks")
    model = claim.choice("background", MODELS) if "background" in claim else None
    claim.finish()
    require(not fill or (model and weighting in FILLED_WEIGHTINGS), "this claim takes no gaps")

    weighted = apply_weighting(matrix, weighting, arrays.group("weighting"))
    excess, ways = None, ["subtract", "clear"]
    if model:
        excess = Excess.read(weighted, weighting, model, arrays.group("background"))
        residual, ways = excess.residual(), ["refit"]
    else:
        residual = Residual.of(weighted.chunks, weighted.centres)
    statuses, signs, deflations, doubts, gap, risk = [], [], [], [], 0.0, 0.0
    for index, block in enumerate(blocks):
        try:
            scalars, evidence = Fields(block, "the claim"), arrays.group(f"block{index}")
            solution = Solution.read(scalars, evidence, matrix.shape)
            solution = excess.within(solution) if excess else solution
            signs.append(solution.sign)
            statuses.append(scalars.choice("status", ("proved", "bounded")))
            block_gap, bounds = check_claim(
                residual, solution, scalars, evidence, statuses[-1], failure_share(index)
            )
            gap, risk = max(gap, block_gap), risk + bounds.failure_probability
            last = (None,) if index == len(blocks) - 1 else ()
            deflations.append(scalars.choice("deflation", (*ways, *last)))
            # Only a lone convex solution, which nothing later depends on, may be anything else.
            require(
                bounds.is_block or (len(blocks) == 1 and deflations[-1] is None),
                "the solution has rank above one, or a row or column too weak to be in the block",
            )
            if not bounds.is_in_data:
                # Release 0.1 promised only six digits of a factor, so its claims must stand.
                require(not excess, "it is too weak beside the errors in the fits before it")
                doubts.append(index + 1)
            if excess and deflations[-1]:
                excess = excess.refitted(solution, evidence)
                residual = excess.residual()
            elif deflations[-1]:
                residual = _deflate(residual, solution, evidence, deflations[-1] == "clear")
            scalars.finish()
            evidence.finish()
        except Rejected as rejection:
            raise Rejected(f"block {index + 1}: {rejection}") from None
    arrays.finish()
    subject = f"the {weighting}-weighted matrix" if weighting else "the matrix"
    removal = "less the earlier blocks' leading singular pairs"
    if excess:
        subject += f" less {excess.description(matrix.shape, weighting)}"
        removal = "and the earlier blocks' fits"
    elif residual.nonnegative:
        removal += ", clipped at zero"
    if cleared := deflations[:-1].count("clear"):
        removal += f", with {cleared} of those blocks set to zero"
    sentence = _sentence(statuses, solution, bounds.is_block, gap, subject, removal)
    sentence += _comparison(signs)
    if doubts:
        later = ", and so may later ones" if len(doubts) > 1 else ""
        sentence += f" Block {doubts[0]} may be an artefact of errors in earlier factors{later}."
    sentence += fill.description() if fill else ""
    # A false certificate is accepted only if the test of its first false part errs.
    risk = max(risk, residual.failure_probability)
    delta = max(weighted.delta, 100 * AGREEMENT if excess else 0, FILL_AGREEMENT * bool(fill))
    return Verdict(True, sentence, gap=gap, delta=delta, failure_probability=risk)


def _matrix(
    data: Any, stated_digest: str, claim: Fields, arrays: Fields
) -> tuple[Chunks, Fill | None]:
    """The data with any gaps filled."""
    if "missing" not in claim:
        matrix = as_chunks(data)
        require(digest(matrix) == stated_digest, "the certificate is for other data")
        return matrix, None
    incomplete = Incomplete.of(data)
    require(incomplete.digest() == stated_digest, "the certificate is for other data")
    count = claim.number("missing", 1, incomplete.gaps.size - 1)
    require(count == incomplete.count, "the stated number of missing entries is not the data's")
    fill = incomplete.filled(arrays.group("fill"))
    return as_chunks(fill.values), fill


def check_claim(
    residual: Residual,
    solution: Solution,
    scalars: Fields,
    evidence: Fields,
    status: str,
    failure_probability: float,
) -> tuple[float, Bounds]:
    """The claim's gap, and what the evidence establishes."""
    objective = scalars.number("objective", 0, sys.float_info.max)
    lower_bound = scalars.number("lower_bound", 0, sys.float_info.max)
    witness = Witness.read(scalars, evidence, residual.shape)
    bounds = check_witness(residual, solution, witness, failure_probability)
    most = bounds.upper * (1 + _OBJECTIVE_TOLERANCE + _ROUNDING_TOLERANCE * bounds.rounding)
    require(bounds.upper <= objective <= most, "the stated objective is not the solution's")
    require(lower_bound <= bounds.lower, "the witness does not give the stated lower bound")
    require(status == "bounded" or bounds.obstacle is None, f"not proved: {bounds.obstacle}")
    return relative_gap(objective, lower_bound), bounds


def _deflate(residual: Residual, solution: Solution, evidence: Fields, cleared: bool) -> Residual:
    rows, cols = solution.rows, solution.cols
    w = padded(evidence.floats("w", rows.size), rows, residual.shape[0])
    h = padded(evidence.floats("h", cols.size), cols, residual.shape[1])
    return residual.deflated(rows, cols, w, h, cleared)


def _comparison(signs: list[int]) -> str:
    """What "the optimum" means for the blocks with a sign."""
    words = ""
    for sign, barred in ((1, "negative"), (-1, "positive")):
        if count := signs.count(sign):
            name = SIGN_NAMES[sign]
            blocks = f"the {count} {name} blocks" if count > 1 else f"the {name} block"
            words += " The" if len(signs) == 1 else f" For {blocks}, the"
            words += f" optimum is that among solutions with no {barred} entry."
    return words


def _sentence(
    statuses: list[str],
    last: Solution,
    is_block: bool,
    gap: float,
    matrix: str,
    removal: str,
) -> str:
    proved, bounded = statuses.count("proved"), statuses.count("bounded")
    # Two digits can round down by 5%, and the sentence must not claim more than was checked.
    within = f"within {gap * 1.05:.2g} of the optimum, relatively"
    if len(statuses) == 1:
        # Every digit is given, since a rounded theta can have another optimum.
        theta = repr(last.theta).removesuffix(".0")
        if not is_block:
            return (
                f"At theta = {theta}, the stated solution for {matrix} has an objective {within}; "
                "nothing is claimed about which rows and columns form a block."
            )
        kind = f"{SIGN_NAMES[last.sign]} block" if last.sign else "block"
        subject = f"At theta = {theta}, the stated {last.rows.size} x {last.cols.size} {kind}"
        if proved:
            return f"{subject} is exactly the support of the unique, rank-one optimum for {matrix}."
        return f"{subject} of {matrix} has an objective {within}."
    outcomes = []
    if proved:
        outcomes.append(f"{proved} proved to be exactly the unique, rank-one optimum's support")
    if bounded:
        outcomes.append(f"{bounded} {within}")
    return (
        f"Of {len(statuses)} blocks, each at its stated theta in {matrix} {removal}: "
        f"{', and '.join(outcomes)}."
    )
