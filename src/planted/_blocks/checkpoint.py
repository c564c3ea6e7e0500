"""Saves the loop's state after each block, so that another process can go on exactly from there.

The folder has a file for each step, and one for the rest of the state. They are archives in the
certificates' container, so they are written whole and never unpickled.
"""

import os
from dataclasses import fields, is_dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from .._linalg.operators import LowRank
from ..check import Certificate, InputError
from ..check.blocks import Factor
from .choose import Choice
from .deflate import Deflation
from .greedy import State, Step
from .matrix.vectors import Vectors
from .null import NullModel, Significance
from .polish import Pair
from .proof.certify import Swamp
from .proof.prover import Proof, Prover, WarmStart
from .proof.referee import Ruling
from .rules.automatic.climb import Met
from .rules.automatic.grid import Grid, Point
from .rules.automatic.null import Null
from .rules.automatic.rule import AutomaticState
from .rules.automatic.sampled import SampledState
from .rules.given import GivenState
from .rules.stopping import StoppingState
from .search import Candidates, Search

_KIND = "blocks-checkpoint"
_STATE = "state.npz"
# All that a `State` may be made of. A file can have no other class built.
_CLASSES = {
    kind.__name__: kind
    for kind in (
        *(State, Step, Choice, Pair, Significance, Deflation, Proof, Ruling, WarmStart, LowRank),
        Swamp,
        *(GivenState, StoppingState, NullModel, Search, Candidates),
        *(AutomaticState, SampledState, Grid, Point, Met, Vectors, Null, Factor),
    )
}


class _OtherRun(Exception):
    """Names what differs."""


class Checkpoint:
    def __init__(
        self, folder: str | os.PathLike[str], digest: str, options: dict[str, Any]
    ) -> None:
        if not isinstance(folder, str | os.PathLike):
            raise InputError(f"checkpoint must be the path of a folder, not {folder!r}")
        self.folder, self.digest = Path(folder), digest
        self.options = options | {"planted version": version("planted")}
        if self.folder.exists() and not (
            self.folder.is_dir() and all(map(_is_ours, self.folder.iterdir()))
        ):
            raise InputError(f"{folder} exists and is not a checkpoint; choose another path")

    def save(self, state: State) -> None:
        """Call this after each step."""
        count = len(state.steps)
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            self._write(f"block-{count}.npz", state.steps[-1])
            self._write(_STATE, (count, replace(state, steps=[])))
        except OSError as cause:
            raise InputError(f"cannot write the checkpoint {self.folder}: {cause}") from cause

    def restore(self, most: int | None, prover: Prover) -> State | None:
        """The saved state, if any. The checker reads its proofs again, since a file can change."""
        if not (self.folder / _STATE).exists():
            return None
        try:
            count, state = self._read(_STATE)
            numbers = range(1, min(count, most or count) + 1)
            state.steps = [self._read(f"block-{number}.npz") for number in numbers]
            for step in state.steps:
                prover.replay(step.choice.theta, step.proof, step.deflation)
        except _OtherRun as other:
            raise InputError(
                f"the checkpoint {self.folder} is from a run with another {other}; repeat that "
                "run, or remove the checkpoint to start afresh"
            ) from None
        except (AttributeError, LookupError, TypeError, ValueError) as cause:
            raise InputError(
                f"the checkpoint {self.folder} is damaged ({cause}); remove it"
            ) from cause
        return state

    def _write(self, name: str, value: Any) -> None:
        arrays: dict[str, np.ndarray] = {}
        claim = {"options": self.options, "value": _encoded(value, arrays)}
        Certificate(_KIND, self.digest, claim, arrays).save(self.folder / name)

    def _read(self, name: str) -> Any:
        saved = Certificate.load(self.folder / name)
        differences = [key for key, x in self.options.items() if saved.claim["options"][key] != x]
        if saved.digest != self.digest:
            differences = ["matrix"]
        if differences:
            raise _OtherRun(" and ".join(differences))
        return _decoded(saved.claim["value"], saved.arrays)


def _is_ours(path: Path) -> bool:
    """A file browser may have left hidden files."""
    return path.name.startswith((_STATE, "block-", "."))


def _encoded(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    """JSON, with each array moved to `arrays`. A list is a tag and its contents."""
    if isinstance(value, np.ndarray):
        arrays[name := f"array{len(arrays)}"] = value
        return ["array", name]
    if isinstance(value, tuple | list):
        return [type(value).__name__, [_encoded(item, arrays) for item in value]]
    if isinstance(value, np.random.Generator):
        return ["generator", value.bit_generator.state]
    if is_dataclass(value):
        parts = {field.name: getattr(value, field.name) for field in fields(value)}
        return [type(value).__name__, _encoded(parts, arrays)]
    if isinstance(value, dict):
        return {key: _encoded(item, arrays) for key, item in value.items()}
    return value.item() if isinstance(value, np.generic) else value


def _decoded(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    if isinstance(value, dict):
        return {key: _decoded(item, arrays) for key, item in value.items()}
    if not isinstance(value, list):
        return value
    tag, contents = value
    if tag == "array":
        return arrays[contents]
    if tag in ("tuple", "list"):
        items = [_decoded(item, arrays) for item in contents]
        return tuple(items) if tag == "tuple" else items
    if tag == "generator":
        generator = np.random.default_rng()
        generator.bit_generator.state = contents
        return generator
    built = _CLASSES[tag](**_decoded(contents, arrays))
    if isinstance(built, Met) and not built.is_sound():
        raise ValueError("its vectors are malformed")
    return built
