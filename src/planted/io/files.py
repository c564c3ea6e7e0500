"""What every reader shares: a file's bytes and text, and errors that name the file."""

import codecs
import gzip
import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ..check import InputError
from .limits import allowed_bytes, check_expansion

_READ_BYTES = 2**24
_EXTRAS = {"h5py": "bio", "zarr": "zarr", "dask": "dask", "distributed": "dask"}


@contextmanager
def reading(path: Path, form: str) -> Iterator[None]:
    """Turn whatever goes wrong while reading `path` as `form` into one line that names it."""
    try:
        if path.stat().st_size == 0 and path.is_file():
            raise InputError("the file is empty")
        yield
    except InputError as cause:
        raise InputError(f"{path}: {cause}") from cause.__cause__
    except UnicodeError as cause:
        raise InputError(
            f"{path} is not {getattr(cause, 'encoding', 'valid')} text. If it is text, give "
            '--encoding: Excel saves CSV as cp1252 in the West, and "Unicode Text" as utf-16'
        ) from cause
    except MemoryError as cause:
        raise InputError(f"{path} does not fit in memory") from cause
    except ModuleNotFoundError as cause:
        raise missing_extra(f"{path}: reading {form}", cause) from cause
    except Exception as cause:
        # Each format's library has its own exceptions for a damaged file, most undocumented.
        if isinstance(cause, OSError) and cause.strerror and cause.filename:
            raise InputError(f"cannot read {cause.filename}: {cause.strerror}") from cause
        detail = " ".join(str(cause).split())[:200]
        raise InputError(
            f"cannot read {path} as {form}; it may be damaged or cut short: {detail}"
        ) from cause


def missing_extra(task: str, cause: ModuleNotFoundError) -> InputError:
    module = (cause.name or "").partition(".")[0]
    remedy = f"planted with its `{_EXTRAS[module]}` extra" if module in _EXTRAS else "it"
    return InputError(f"{task} needs {module}; install {remedy}")


def suffix(path: Path) -> str:
    """The extension that names the format, in lower case and without any .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_bytes(path: Path) -> bytes:
    if path.suffix.lower() != ".gz":
        return path.read_bytes()
    stored, expanded = path.stat().st_size, io.BytesIO()
    with gzip.open(path) as file:
        while expanded.tell() <= allowed_bytes(stored) and (piece := file.read(_READ_BYTES)):
            expanded.write(piece)
    check_expansion(expanded.tell(), stored)
    return expanded.getvalue()


def read_utf8(path: Path, encoding: str) -> bytes:
    """A text file as valid UTF-8, without a byte-order mark."""
    raw = read_bytes(path)
    # ASCII needs no decoding, which would take as long as parsing it.
    if not (encoding == "utf-8" and raw.isascii()):
        raw = raw.decode(encoding).encode().removeprefix(codecs.BOM_UTF8)
    return raw


def read_lines(path: Path, encoding: str) -> list[str]:
    return [line.decode() for line in read_utf8(path, encoding).rstrip(b"\r\n").splitlines()]


def check_encoding(encoding: str) -> None:
    try:
        "".encode(encoding)
    except (LookupError, TypeError) as cause:
        raise InputError(f"{encoding!r} is not an encoding; try cp1252 or utf-16") from cause


def quoted(text: str) -> str:
    """A cell or a name, short enough for a message."""
    return repr(text if len(text) <= 40 else f"{text[:37]}...")


def listed(names: Sequence[str], most: int = 6) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(quoted, names[:most])) + more


def choose(option: str, wanted: str | None, every: Sequence[str], likely: Sequence[str]) -> str:
    """The part of a file that `--option` names, or else the only likely one."""
    if wanted is not None and wanted not in every:
        raise InputError(f"it has no {option} {wanted!r}; it has {listed(every, 20) or 'none'}")
    if wanted is not None:
        return wanted
    if not likely:
        raise InputError(f"no {option} holds a matrix of numbers; it has {listed(every) or 'none'}")
    if len(likely) > 1:
        raise InputError(f"it has several matrices ({listed(likely, 20)}); give --{option} NAME")
    return likely[0]
