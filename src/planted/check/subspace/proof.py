"""Adds up the bounds of disjoint groups of rows, and states what they establish."""

import math
from contextlib import suppress
from typing import Any

import numpy as np

from ..certificate import Certificate
from ..chunks import Chunks, as_chunks
from ..digest import digest
from ..errors import Rejected, require
from ..fields import Fields
from ..verdict import Verdict, relative_gap
from . import frame as tests
from .frame import Frame
from .nearby import column_space, null_space
from .rows import TINY_ROW

TESTS = ("coherence", "quartic", "exhaustive")

# The operations that the groups' tests share. Small coherence groups can always cover every row.
_FIXED_WORK = 2**40
_WORK_PER_ENTRY = 2**16


class Proof:
    """A claim in the making. `rivals` is only ever raised by a group that passed its test.

    `order` lists the rows that the groups will use, so that few passes can fetch them.
    """

    def __init__(self, matrix: Chunks, claim: Fields, evidence: Fields, order: np.ndarray) -> None:
        self._of_null_space = claim.choice("null_space", (False, True))
        has_vector = claim.choice("has_vector", (False, True))
        self._zeroes_tiny_rows = claim.choice("drops_dust", (False, not self._of_null_space))
        if self._of_null_space:
            self.subspace = null_space(matrix, evidence, has_vector)
        else:
            self.subspace = column_space(
                matrix, evidence, has_vector, self._zeroes_tiny_rows, order
            )
        self.rivals = 0
        """Every vector, other than the stated one's multiples, has this many nonzeros."""
        self._work_left = _FIXED_WORK + _WORK_PER_ENTRY * self.subspace.length * self.subspace.rank
        self._unconfirmed = self.subspace.entries
        self._used = np.zeros(self.subspace.length, bool)
        self.is_zero = np.full(self.subspace.length, has_vector)
        if self.subspace.support is not None:
            self.is_zero[self.subspace.support] = False

    def group_rows(self, indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The generator's rows and their radii. Where the vector is zero, it is factored out."""
        width, zeros = self.subspace.rank, self.is_zero[indices]
        require(indices.size * width <= tests.MAX_ENTRIES, "a group has too many rows")
        require(zeros.all() or not zeros.any(), "a group has rows both on and off the support")
        rows, radii = self.subspace.rows(indices)
        if zeros.any():
            require(width > 1, "a group is stated where there is no other vector")
            rows = np.delete(rows, self.subspace.pivot, axis=1)
        return rows, radii

    def add_group(self, scalars: Fields, indices: np.ndarray, weights: np.ndarray) -> None:
        """Check one group's stated bound, and count it."""
        require(not self._used[indices].any(), "two groups share a row")
        test = scalars.choice("test", TESTS)
        stated = math.ceil(scalars.number("support", 1, indices.size))
        off_support = bool(self.is_zero[indices[0]])
        work = tests.work_of(test, indices.size, self.subspace.rank - off_support, stated - 1)
        require(work <= self._work_left, "the groups together need too much work")
        frame = Frame.of(*self.group_rows(indices), weights)
        if test == "coherence":
            holds = stated <= tests.coherence_support(frame)
        elif test == "quartic":
            eigenvalue = scalars.number("eigenvalue", 0, 4)
            tests.require_quartic_below(frame, eigenvalue)
            holds = stated <= tests.quartic_support(frame, eigenvalue)
        else:
            holds = tests.every_subset_is_light(frame, stated - 1)
        require(holds, f"the {test} test does not give the stated support")
        scalars.finish()
        if off_support and self._unconfirmed:
            self._unconfirmed.require_minimal(frame, indices, weights)
            self._unconfirmed = None
        self._work_left -= work
        self._used[indices] = True
        self.rivals += stated

    @property
    def unique(self) -> bool:
        support = self.subspace.support
        return support is not None and (self.subspace.rank == 1 or self.rivals > support.size)

    @property
    def lower_bound(self) -> int:
        """No nonzero vector of the subspace has fewer nonzeros."""
        if self.subspace.support is None:
            return max(self.rivals, 1)
        size = self.subspace.support.size
        return size if self.unique else min(max(self.rivals, 1), size)

    def verdict(self) -> Verdict:
        subspace, bound = self.subspace, self.lower_bound
        space = "the null space of the matrix" if self._of_null_space else "the columns' span"
        if self._zeroes_tiny_rows:
            space += f", with rows that have no entry above {TINY_ROW:.2g} taken as zero"
        if subspace.dropped:
            space += f", with {subspace.rank} of {subspace.rank + subspace.dropped} columns kept"
        if subspace.delta:
            # Two digits can round down by 5%, and the sentence must not overstate.
            move = f"{subspace.delta * 1.05:.2g}"
            space += f", after one particular move of each row by at most {move} of its length"
        if subspace.support is None:
            # Any rank - 1 entries can be made zero.
            objective = max(subspace.length - subspace.rank + 1, bound)
            fact = f"every nonzero vector has at least {bound} nonzeros"
        else:
            objective = subspace.support.size
            fact = f"a vector has exactly the stated {objective} nonzeros, and " + (
                "only its multiples have so few"
                if self.unique
                else f"no nonzero vector has fewer than {bound}"
            )
        gap = relative_gap(objective, bound)
        sentence = f"In {space}, {fact}."
        if subspace.delta > subspace.level:
            sentence += (
                " The data's values show no rounding as large as that move, so the data as given "
                "may have a sparser vector, or not have this one."
            )
        return Verdict(ok=True, claim=sentence, gap=gap, delta=subspace.delta)


def check_subspace(data: Any, certificate: Certificate) -> Verdict:
    matrix = as_chunks(data)
    require(digest(matrix) == str(certificate.digest), "the certificate is for other data")
    claim, evidence = Fields(certificate.claim, "the claim"), Fields(certificate.arrays, "the file")
    proof = Proof(matrix, claim, evidence, _groups_rows(certificate, matrix.shape[0]))
    groups = claim.take("groups")
    require(isinstance(groups, list), "the claim's groups are not a list")
    for index, group in enumerate(groups):
        try:
            rows = evidence.indices(f"group{index}/rows", proof.subspace.length)
            weights = evidence.floats(f"group{index}/weights", rows.size)
            proof.add_group(Fields(group, "the claim"), rows, weights)
        except Rejected as rejection:
            raise Rejected(f"group {index + 1}: {rejection}") from None
    status = claim.choice("status", ("proved", "bounded"))
    require(
        (status == "proved") == proof.unique,
        f"the status is not {status}: other vectors are shown to have {proof.rivals} nonzeros",
    )
    # A group also proves the dimension, on which a detection's gap rests.
    require(groups or proof.unique, "the claim has no groups, so it bounds nothing")
    require(
        claim.number("lower_bound", 1, proof.subspace.length) == proof.lower_bound,
        "the groups do not give the stated lower bound",
    )
    claim.finish()
    evidence.finish()
    return proof.verdict()


def _groups_rows(certificate: Certificate, count: int) -> np.ndarray:
    """A look ahead, which ends at the first group that is missing or damaged."""
    evidence, rows = Fields(certificate.arrays, "the file"), [np.empty(0, np.int64)]
    with suppress(Rejected):
        while True:
            rows.append(evidence.indices(f"group{len(rows) - 1}/rows", count))
    return np.concatenate(rows)
