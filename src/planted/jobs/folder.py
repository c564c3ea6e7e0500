"""Result folders. One appears whole or not at all, and replaces nothing unasked."""

import json
import os
import secrets
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from ..check import InputError
from ..io.files import listed, reading
from .kind import KINDS, Record, kind_named

FORMAT = "planted-result"
RESULT, REPORT, CERTIFICATE = "result.json", "report.html", "certificate.npz"
_MALFORMED = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


def read_record(folder: Path) -> Record:
    """A result folder's result.json, of a version and kind that this release knows."""
    if not (folder / RESULT).is_file():
        raise InputError(f"{folder} is not a result folder: it has no {RESULT}")
    with reading(folder / RESULT, "JSON"):
        record = json.loads((folder / RESULT).read_bytes(), object_pairs_hook=_without_repeats)
        if not isinstance(record, dict) or record.get("format") != FORMAT:
            raise InputError("it was not written by planted")
        newest = kind_named(record["kind"]).version if record.get("kind") in list(KINDS) else 0
        if record.get("version") not in range(1, newest + 1):
            raise InputError(
                f"it has version {record.get('version')!r} and kind {record.get('kind')!r}, which "
                "this release does not know; upgrade planted"
            )
    return record


@contextmanager
def relying_on(result: Path) -> Iterator[None]:
    """Around code that takes the fields of result.json to be there, with their types."""
    try:
        yield
    except InputError:
        raise
    except _MALFORMED as cause:
        raise InputError(
            f"{result} does not follow the format of its version: {cause!r}"
        ) from cause


def _without_repeats(fields: list[tuple[str, object]]) -> Record:
    """Programs differ in which value of a repeated field they take."""
    if len(record := dict(fields)) < len(fields):
        raise InputError("it gives a field twice")
    return record


@dataclass(frozen=True)
class Destination:
    """Where a result is to go.

    Attributes:
        names: The files that it may consist of.
        overwrite: Whether an earlier result there may be replaced.
        inputs: Files that must survive, even as part of an earlier result.
    """

    path: Path
    names: Collection[str]
    overwrite: bool = False
    inputs: Collection[Path] = ()

    def check(self) -> None:
        """Fail now, and not after the work, if the result could not be saved."""
        self._replaced(self.names)
        with self._scratch():
            pass

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """An empty folder to write into. Its files move to the destination if all goes well."""
        with self._scratch() as scratch:
            new = scratch / "new"
            new.mkdir()
            yield new
            # result.json comes last, so a folder that has one is complete.
            names = sorted((file.name for file in new.iterdir()), key=lambda name: name == RESULT)
            old = self._replaced(names)
            if self.path.exists():
                moves = [(self.path / name, scratch / name) for name in old]
                _move_all([*moves, *((new / name, self.path / name) for name in names)])
            else:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                new.rename(self.path)

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        """A hidden folder on the destination's file system, so that files move by renaming."""
        absolute = self.path.absolute()
        home = next(folder for folder in (absolute, *absolute.parents) if folder.exists())
        scratch = home / f".planted-{secrets.token_hex(6)}"
        try:
            scratch.mkdir()
            yield scratch
        except OSError as cause:
            raise InputError(f"cannot write to {self.path}: {cause.strerror or cause}") from cause
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

    def _replaced(self, names: Collection[str]) -> list[str]:
        """The earlier result's files, which may go. Any other file in the way is an error."""
        if os.path.lexists(self.path) and not self.path.is_dir():
            raise InputError(f"{self.path} is a file; give -o a folder")
        earlier = self._earlier_files()
        if earlier and not self.overwrite:
            raise InputError(
                f"{self.path} holds an earlier result; give another folder, or --overwrite"
            )
        if clashes := [n for n in names if os.path.lexists(self.path / n) and n not in earlier]:
            raise InputError(
                f"{self.path} already has {listed(clashes)}, which planted will not replace; give "
                "another folder"
            )
        return earlier

    def _earlier_files(self) -> list[str]:
        with suppress(InputError):
            own = read_record(self.path).get("files")
            inputs = {path.resolve() for path in self.inputs}
            present = (f for f in self.path.iterdir() if f.is_file() and f.resolve() not in inputs)
            names = (f.name for f in present if isinstance(own, list) and f.name in own)
            return sorted(names, key=lambda name: name != RESULT)
        return []


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """Make every move or, after an error or Ctrl-C, none."""
    begun = []
    try:
        for source, target in moves:
            begun.append((source, target))
            source.rename(target)
    except BaseException:
        for source, target in reversed(begun):
            if not source.exists():
                target.rename(source)
        raise
