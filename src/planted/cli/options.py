"""The groups of options that commands share."""

import os
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

from ..io.options import ReadOptions, TextOptions

Switch = Annotated[bool, Parameter(negative=())]


@dataclass(frozen=True, kw_only=True)
class OutputOptions:
    """Where the answer goes.

    Attributes:
        output: The folder for result.json, the CSV tables, certificate.npz and report.html.
        overwrite: Replace an earlier result in that folder.
        json: Print JSON instead of a table.
    """

    output: Annotated[Path | None, Parameter(alias="-o")] = None
    overwrite: Switch = False
    json: Switch = False

    def with_folder(self, name: str) -> "OutputOptions":
        """These options, with an unused folder called `name`, `name-2`... if none was given."""
        paths = (Path(name if number == 1 else f"{name}-{number}") for number in count(1))
        usable = (path for path in paths if self.overwrite or not os.path.lexists(path))
        return replace(self, output=self.output or next(usable))


@dataclass(frozen=True, kw_only=True)
class EffortOptions:
    """The options that every search has.

    Attributes:
        seed: The seed of the random starts. The default is 0.
        prove: Whether to look for a proof, which is the default.
        proof_seconds: A time budget for proofs, in place of the default amount of work.
    """

    seed: int = 0
    prove: bool = True
    proof_seconds: float | None = None

    def settings(self) -> dict[str, Any]:
        """The library's keywords for these options."""
        timed = self.prove and self.proof_seconds is not None
        return {"prove": self.proof_seconds if timed else self.prove, "rng": self.seed}


@dataclass(frozen=True, kw_only=True)
class ScaleOptions:
    """For a matrix that is too large for memory.

    Attributes:
        memory: The allowance, such as 2GB. A .npy, .h5ad, .h5 or Zarr matrix that needs more is
            read in chunks. By default, half the machine's memory.
        scheduler: The address of a Dask scheduler, whose workers then read the file.
    """

    memory: str = "auto"
    scheduler: str | None = None


SEARCH = Group("Search", sort_key=1)
Effort = Annotated[EffortOptions, Parameter(name="*", group=SEARCH)]
_OUTPUT = Group("Output", sort_key=2)
Output = Annotated[OutputOptions, Parameter(name="*", group=_OUTPUT)]
Excerpts = Annotated[bool, Parameter(group=_OUTPUT)]
Resume = Annotated[
    Switch, Parameter(group=_OUTPUT, help="Continue the unfinished run in the output folder.")
]
_PLACEMENT = Group("Where it runs", sort_key=3)
Scale = Annotated[ScaleOptions, Parameter(name="*", group=_PLACEMENT)]
Device = Annotated[
    Literal["cpu", "cuda"], Parameter(group=_PLACEMENT, help="cuda searches on a GPU, with CuPy.")
]
_READING = Parameter(name="*", group=Group("Reading", sort_key=4))
Reading = Annotated[ReadOptions, _READING]
TextReading = Annotated[TextOptions, _READING]

EFFORT, OUTPUT, SCALE = EffortOptions(), OutputOptions(), ScaleOptions()
READING, TEXT_READING = ReadOptions(), TextOptions()
