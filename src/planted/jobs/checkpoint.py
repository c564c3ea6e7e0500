"""The saved state of an unfinished run of blocks, in a folder inside the result folder."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .._blocks.results import StopReason
from ..check import InputError
from .blocks import stop_reason_of
from .folder import read_record

FOLDER = "planted-checkpoint"
_OWN_FILE = re.compile(r"(state|block-\d+)\.npz(\.\d+\.partial)?")


@dataclass(frozen=True)
class Checkpoint:
    result_folder: Path

    @property
    def path(self) -> Path:
        return self.result_folder / FOLDER

    @property
    def exists(self) -> bool:
        return bool(self._files())

    def check(self, resume: bool) -> None:
        """An earlier run's state is used only when asked, and not even --overwrite discards it."""
        if self.exists and not resume:
            raise InputError(
                f"{self.result_folder} holds an unfinished run; give --resume to continue it, or "
                f"delete {self.path} to start again"
            )

    @property
    def has_partial_result(self) -> bool:
        """Whether the result beside it is what Ctrl-C saved, which the finished run replaces."""
        with suppress(ValueError):
            reason = stop_reason_of(read_record(self.result_folder))
            return self.exists and reason == StopReason.INTERRUPTED
        return False

    def remove(self) -> None:
        """Delete only what the run wrote. The state goes first, since it refers to the blocks."""
        with suppress(OSError):
            for file in sorted(self._files(), reverse=True):
                file.unlink()
            self.path.rmdir()

    def _files(self) -> list[Path]:
        return [file for file in self.path.glob("*") if _OWN_FILE.fullmatch(file.name)]
