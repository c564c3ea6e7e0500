"""Saves a run after each block, so that another process can go on exactly where it stopped.

The folder has a file for each block, and one for what the searches carry to the next. They are
archives in the certificates' container, so they are written whole and never unpickled.
"""

import os
from dataclasses import fields, is_dataclass
from importlib.metadata import version
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from .._linalg.operators import LowRank
from ..check import Certificate, InputError
from .deflation import Deflation
from .polish import Pair
from .referee import Ruling
from .results import Block
from .run import Run
from .search import Candidates
from .selection import Selected
from .significance import Significance

_KIND = "blocks-checkpoint"
_STATE = "state.npz"
_CLASSES = {
    kind.__name__: kind
    for kind in (Candidates, Deflation, LowRank, Pair, Ruling, Selected, Significance)
}


class _OtherRun(Exception):
    """Names what differs."""


class Checkpoint:
    def __init__(self, folder: str | os.PathLike[str], run: Run, options: dict[str, Any]) -> None:
        if not isinstance(folder, str | os.PathLike):
            raise InputError(f"checkpoint must be the path of a folder, not {folder!r}")
        self.folder, self.run = Path(folder), run
        self.options = options | {"planted version": version("planted")}
        if self.folder.exists() and not (
            self.folder.is_dir() and all(map(_is_ours, self.folder.iterdir()))
        ):
            raise InputError(f"{folder} exists and is not a checkpoint; choose another path")

    def save(self) -> None:
        """Call this when the run has handed out a block."""
        count = len(self.run.history)
        state = {path: attrgetter(path)(self.run) for path in Run.CARRIED}
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            self._write(f"block-{count}.npz", self.run.history[-1])
            self._write(_STATE, (count, state))
        except OSError as cause:
            raise InputError(f"cannot write the checkpoint {self.folder}: {cause}") from cause

    def restore(self, most: int | None) -> list[Block]:
        """The saved blocks. The checker reads their proofs again, since a file can be changed."""
        if not (self.folder / _STATE).exists():
            return []
        try:
            count, state = self._read(_STATE)
            numbers = range(1, min(count, most or count) + 1)
            blocks = [self.run.replay(*self._read(f"block-{number}.npz")) for number in numbers]
            for path in Run.CARRIED:
                owner, _, name = path.rpartition(".")
                setattr(attrgetter(owner)(self.run), name, state[path])
        except _OtherRun as other:
            raise InputError(
                f"the checkpoint {self.folder} is from a run with another {other}; repeat that "
                "run, or remove the checkpoint to start afresh"
            ) from None
        except (AttributeError, LookupError, TypeError, ValueError) as cause:
            raise InputError(
                f"the checkpoint {self.folder} is damaged ({cause}); remove it"
            ) from cause
        return blocks

    def _write(self, name: str, value: Any) -> None:
        arrays: dict[str, np.ndarray] = {}
        claim = {"options": self.options, "value": _encoded(value, arrays)}
        Certificate(_KIND, self.run.data.digest(), claim, arrays).save(self.folder / name)

    def _read(self, name: str) -> Any:
        saved = Certificate.load(self.folder / name)
        differences = [key for key, x in self.options.items() if saved.claim["options"][key] != x]
        if saved.digest != self.run.data.digest():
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
    if isinstance(value, tuple):
        return ["tuple", [_encoded(item, arrays) for item in value]]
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
    if tag == "tuple":
        return tuple(_decoded(item, arrays) for item in contents)
    return _CLASSES[tag](**_decoded(contents, arrays))
