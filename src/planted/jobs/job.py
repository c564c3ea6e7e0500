"""A finished job: its result.json, and the files of its result folder."""

import json
import math
import os
import shlex
import subprocess
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from .._text import printable
from ..report import Page, Recheck, picture_file, render
from .folder import CERTIFICATE, FORMAT, REPORT, RESULT, Destination
from .kind import JobKind, Record, Solved
from .scope import flag
from .sources import LABEL_FILES, Source, describe
from .tables import table_bytes

_SUBJECTS = {
    "complete": "Completion of",
    "robust-pca": "Robust PCA of",
    "decomposition": "Decomposition of",
    "labels": "Labels for",
}
_SETTING_NAMES = {
    "rng": "seed",
    "n_blocks": "most blocks",
    "p_values": "p-values asked for",
    "prove": "proofs asked for",
    "theta": "size penalty θ",
}


def finite(number: float | None) -> float | None:
    """JSON has no infinity, so it is stored as null."""
    return float(number) if number is not None and math.isfinite(number) else None


def as_json(record: dict[str, Any]) -> str:
    """JSON with a line for each field, however long its lists."""
    lines = (f" {json.dumps(k)}: {json.dumps(v, allow_nan=False)}" for k, v in record.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def possible_files(kind: JobKind) -> tuple[str, ...]:
    """Every file that a result of this kind can have."""
    return (RESULT, REPORT, CERTIFICATE, *kind.files)


@dataclass(frozen=True)
class Job:
    kind: JobKind
    sources: list[Source]
    solved: Solved

    @cached_property
    def record(self) -> Record:
        inputs = zip(self.sources, self.solved.data, strict=True)
        return {
            "format": FORMAT,
            "version": self.kind.version,
            "planted": version("planted"),
            "kind": self.kind.name,
            "inputs": [source.record(table) for source, table in inputs],
            "settings": self.solved.settings,
            "status": str(self.solved.result.status),
            "gap": finite(self.solved.result.gap),
            **self.kind.answer(self.solved),
        }

    @property
    def has_certificate(self) -> bool:
        return self.kind.certificate(self.solved.result) is not None

    def save(self, destination: Destination, extras: dict[str, bytes] | None = None) -> None:
        """Write the result folder, with any `extras` as files of their own."""
        kind, record = self.kind, self.record
        presentation = kind.present(self.solved, record)
        files = {name: table_bytes(rows) for name, rows in kind.tables(record).items()}
        files |= {name: picture_file(p, "png") for name, p in presentation.pictures.items()}
        files |= kind.extras(self.solved, record) | (extras or {})
        certificate = kind.certificate(self.solved.result)
        names = [RESULT, REPORT, *[CERTIFICATE] * self.has_certificate, *files]
        inputs = list(zip(self.sources, self.solved.data, strict=True))
        subject = _SUBJECTS.get(kind.name, f"{kind.name.replace('-', ' ').capitalize()} in")
        page = Page(
            title=f"{subject} {self.sources[0].name}",
            lead=kind.lead(record),
            sections=[
                *kind.details(record),
                *presentation.opening,
                kind.summary(record),
                *presentation.sections,
            ],
            inputs=[(describe(source.name, table), table.notes) for source, table in inputs],
            settings={
                _SETTING_NAMES.get(name, name.replace("_", " ")): _in_words(value)
                for name, value in self.solved.settings.items()
            },
            recheck=self._recheck(destination.path) if certificate else None,
            files=names,
            version=record["planted"],
        )
        files[REPORT] = render(page).encode()
        files[RESULT] = as_json(record | {"files": names}).encode()
        with destination.draft() as draft:
            for name, content in files.items():
                (draft / name).write_bytes(content)
            if certificate:
                certificate.save(draft / CERTIFICATE)

    def _recheck(self, folder: Path) -> Recheck:
        labels = (getattr(self.sources[0].options, name, None) for name in LABEL_FILES)
        files = [*(source.path for source in self.sources), *map(Path, filter(None, labels))]
        fields = {name for part in (self.record, *self.record.get("blocks", ())) for name in part}
        unchecked = (text for name, text in self.kind.unchecked.items() if name in fields)
        return Recheck(
            self.recheck_command(folder, to_share=True),
            [str(_private(file)) for file in files],
            str(_private(folder)),
            list(dict.fromkeys(unchecked)),
        )

    def recheck_command(self, folder: Path, *, to_share: bool = False) -> str:
        """The command for `verify`. One that is to be shared names no folder above this one."""

        def shown(path: Path) -> str:
            text = str(_private(path) if to_share else path)
            return f"./{text}" if text.startswith("-") else text

        words = ["planted", "verify", *(shown(s.path) for s in self.sources), shown(folder)]
        for name in LABEL_FILES:
            if file := getattr(self.sources[0].options, name, None):
                words += [flag(name), shown(Path(file))]
        return printable(subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words))


def _in_words(setting: object) -> str:
    if setting is None or isinstance(setting, bool):
        return {None: "not given", True: "yes", False: "no"}[setting]
    return " x ".join(map(str, setting)) if isinstance(setting, tuple) else str(setting)


def _private(path: Path) -> Path:
    absolute, here = path.absolute(), Path.cwd()
    is_near = absolute.is_relative_to(here) and here != Path(here.anchor)
    return absolute.relative_to(here) if is_near else Path(absolute.name)
