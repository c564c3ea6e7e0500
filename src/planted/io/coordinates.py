"""Files that list entries by their coordinates: MatrixMarket, UCI's bags of words, and graphs.

SciPy's MatrixMarket reader takes the first digits of a malformed number and goes on, and doubles a
symmetric file that stores both triangles. So the numbers are parsed by Arrow or NumPy, which
are strict.
"""

import io
import re
import warnings
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from .._core.inputs import Table
from .._text import counted
from ..check import InputError
from .files import quoted, read_utf8
from .limits import check_sparse_shape
from .names import numbered
from .options import ReadOptions

_MARKET_HEADER = re.compile(
    rb"\s*%%?MatrixMarket\s+matrix\s+(?P<layout>coordinate|array)\s+(?P<field>\w+)\s+"
    rb"(?P<symmetry>[\w-]+)\s*+(?:%[^\n]*\s*+)*+"
    rb"(?P<sizes>\d{1,18}(?:[ \t]+\d{1,18}){1,2})[ \t]*(?:\n|\Z)",
    re.IGNORECASE,
)
_FORTRAN_EXPONENT = re.compile(rb"(?<=[\d.])[dD](?=[+-]?\d)")
_UCI_SIZES = re.compile(
    rb"(\d{1,18}) *\r?\n(\d{1,18}) *\r?\n(\d{1,18}) *\r?\n\d+[ \t]+\d+[ \t]+\d+\s"
)
_WORTH_ARROW_BYTES = 2**21
_MIRROR_SIGNS = {"general": 0, "symmetric": 1, "hermitian": 1, "skew-symmetric": -1}
_DIMACS_PROBLEM = re.compile(rb"^p[ \t]+\w+[ \t]+(\d{1,18})[ \t]+(\d{1,18})\b", re.MULTILINE)


def read_market(path: Path, options: ReadOptions) -> Table:
    return parse_market(read_utf8(path, options.encoding), options)


def parse_market(raw: bytes, options: ReadOptions) -> Table:
    raw = _with_line_feeds(raw)
    header = _MARKET_HEADER.match(raw)
    if not header:
        raise InputError("it does not start with a %%MatrixMarket line and a line of sizes")
    layout, field, symmetry = (part.decode().lower() for part in header.groups()[:3])
    sizes = [int(size) for size in header["sizes"].split()]
    if field == "complex":
        raise InputError("it holds complex values, not real numbers")
    if symmetry not in _MIRROR_SIGNS or len(sizes) != (3 if layout == "coordinate" else 2):
        raise InputError(f"its header is not valid: {layout}, {symmetry}, sizes {sizes}")
    shape, sign = (sizes[0], sizes[1]), _MIRROR_SIGNS[symmetry]
    if sign and shape[0] != shape[1]:
        raise InputError(f"it is called {symmetry}, but its shape is {shape[0]} x {shape[1]}")
    if raw.find(b"D", header.end()) >= 0 or raw.find(b"d", header.end()) >= 0:
        raw = raw[: header.end()] + _FORTRAN_EXPONENT.sub(b"e", raw[header.end() :])
    width = 1 if layout == "array" else 2 if field == "pattern" else 3
    columns = _plain_entries(raw, header.end(), width) or list(
        _numbers(raw, raw.count(b"\n", 0, header.end()), width).T
    )
    if layout == "array":
        return Table(_dense(columns[0], shape, sign))

    count = len(columns[0])
    _check_count(count, sizes[2], "entries")
    check_sparse_shape(shape, count)
    values = columns[2] if width == 3 else np.ones(count)
    matrix = sp.csr_array((values, _indices(columns[0], columns[1], shape)), shape=shape)
    notes = ["Entries listed more than once were added up."] * (matrix.nnz < count)
    if sign:
        below, above = sp.tril(matrix, -1), sp.triu(matrix, 1)
        if (below != 0).multiply(above.T != 0).nnz:
            raise InputError(
                f"it is called {symmetry} but stores both triangles, which would count entries "
                f"twice; change '{symmetry}' to 'general' in its first line"
            )
        matrix = mirrored(matrix, sign, keep_zeros=not options.legacy)
    return Table(matrix, notes=notes)


def mirrored(half: sp.csr_array, sign: int = 1, *, keep_zeros: bool) -> sp.csr_array:
    """The whole of a symmetric matrix. A sum would lose stored zeros, which are observations."""
    half = half.tocoo()
    off = half.row != half.col
    rows, cols = np.append(half.row, half.col[off]), np.append(half.col, half.row[off])
    values = np.append(half.data, sign * half.data[off] + 0.0)
    whole = sp.csr_array((values, (rows, cols)), shape=half.shape)
    if not keep_zeros:
        whole.eliminate_zeros()
    return whole


def parse_bag_of_words(raw: bytes, options: ReadOptions) -> Table | None:
    """UCI's docword files give three sizes, a line each, and then MatrixMarket's entries."""
    if not (sizes := _UCI_SIZES.match(raw)):
        return None
    banner = b"%%MatrixMarket matrix coordinate real general\n%\n"
    table = parse_market(banner + b" ".join(sizes.groups()) + raw[sizes.end(3) :], options)
    note = "A UCI bag of words, with documents in rows. Give its vocab file as --col-labels."
    return Table(table.values, notes=[note, *table.notes])


def parse_metis(raw: bytes) -> Table | None:
    """Line k after the sizes lists node k's neighbours. None if the sizes do not say so."""
    lines = [line.split() for line in raw.splitlines() if not line.startswith(b"%")]
    if not (lines and 2 <= len(lines[0]) <= 4 and all(map(bytes.isdigit, lines[0]))):
        return None
    nodes, edges, code, weights = [*map(int, lines[0]), 0, 0][:4]
    if len(lines) <= nodes or any(lines[nodes + 1 :]):
        if all(len(line) in (0, len(lines[0])) for line in lines):
            return None  # An edge list.
        raise InputError(
            f"as a METIS graph, it declares {nodes:,} nodes but has {len(lines) - 1:,}"
        )
    # The code's digits say whether there are nodes' sizes, nodes' weights and edges' weights.
    skip, step = code // 100 + (code // 10 % 10) * max(weights, 1), 1 + code % 10
    lists = [line[skip:] for line in lines[1 : nodes + 1]]
    numbers = np.array([number for line in lists for number in line], np.float64)
    if len(numbers) != 2 * edges * step and all(len(line) in (0, len(lines[0])) for line in lines):
        return None
    _check_count(len(numbers) // step, 2 * edges, "ends of METIS edges")
    rows = np.repeat(np.arange(1, nodes + 1), [len(line) // step for line in lists])
    values = numbers[1::2] if step == 2 else np.ones(len(rows))
    shape = nodes, nodes
    matrix = sp.csr_array((values, _indices(rows, numbers[::step], shape)), shape=shape)
    if (matrix != matrix.T).nnz:
        raise InputError("as a METIS graph, it must list each edge at both its ends")
    return _graph(matrix, "A METIS graph")


def parse_adjacency_list(raw: bytes) -> Table:
    """Each line has a node and then its neighbours, as NetworkX writes them."""
    lines = filter(None, (line.partition("#")[0].split() for line in raw.decode().splitlines()))
    pairs = [(line[0], name, k > 0) for line in lines for k, name in enumerate(line)]
    names, places = numbered([name for pair in pairs for name in pair[:2]])
    edges = np.array([is_edge for *_, is_edge in pairs], np.float64)
    one_way = sp.csr_array((edges, (places[::2], places[1::2])), shape=(len(names), len(names)))
    return _graph((one_way + one_way.T).sign(), "An adjacency list", names)


def _graph(adjacency: sp.csr_array, what: str, names: list[str] | None = None) -> Table:
    names = names or [str(node + 1) for node in range(adjacency.shape[0])]
    note = f"{what} with {len(names):,} nodes, read as its adjacency matrix."
    return Table(adjacency, names, names.copy(), [note])


def read_dimacs(path: Path, options: ReadOptions) -> Table:
    raw = _with_line_feeds(read_utf8(path, options.encoding))
    problem = _DIMACS_PROBLEM.search(raw)
    if not problem:
        raise InputError("it has no line 'p edge NODES EDGES', as a DIMACS graph must")
    nodes, declared = map(int, problem.groups())
    # Lines are emptied rather than removed, so that messages give the file's own line numbers.
    edges = _numbers(re.sub(rb"(?m)^(?:[cpn].*|e)", b"", raw), 0, 2)
    if 2 * len(edges) != declared:  # Some generators count each edge in both directions.
        _check_count(len(edges), declared, "edges")
    check_sparse_shape((nodes, nodes), len(edges))
    rows, cols = _indices(edges[:, 0], edges[:, 1], (nodes, nodes))
    one_way = sp.csr_array((np.ones(len(edges)), (rows, cols)), shape=(nodes, nodes))
    return _graph((one_way + one_way.T).sign(), "An undirected graph")


def _with_line_feeds(raw: bytes) -> bytes:
    return raw.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in raw else raw


def _plain_entries(raw: bytes, start: int, width: int) -> list[np.ndarray] | None:
    """The columns of a long file with single spaces, read on all cores; or else None."""
    # Arrow would take a hexadecimal index.
    if len(raw) < _WORTH_ARROW_BYTES or max(raw.find(b"x", start), raw.find(b"X", start)) >= 0:
        return None
    import pyarrow as pa
    from pyarrow import csv

    types = [pa.float64()] if width == 1 else [pa.int32(), pa.int32(), pa.float64()][:width]
    schema = dict(zip("ijv", types, strict=False))
    try:
        table = csv.read_csv(
            pa.BufferReader(pa.py_buffer(raw)[start:]),
            csv.ReadOptions(column_names=list(schema)),
            csv.ParseOptions(delimiter=" ", quote_char=False),
            csv.ConvertOptions(column_types=schema, null_values=[]),
        )
    except pa.ArrowInvalid:
        return None
    return [np.concatenate([np.from_dlpack(piece) for piece in c.chunks]) for c in table.columns]


def _numbers(raw: bytes, skip: int, width: int) -> np.ndarray:
    """The lines after the first `skip`, each of `width` numbers."""
    try:
        with warnings.catch_warnings(action="ignore"):  # No lines at all is the caller's error.
            lines = np.loadtxt(io.BytesIO(raw), comments="%", skiprows=skip, ndmin=2)
        if lines.shape[1] == width or not lines.size:
            return lines.reshape(-1, width)
    except ValueError:
        pass
    number = rb"[+-]?(?:\d++\.?\d*+|\.\d++)(?:e[+-]?\d+)?|[+-]?(?:nan|inf|infinity)"
    valid = re.compile(rb"(?:\s*(?:%b)(?!\S)){%d}\s*|\s*(?:%%.*)?" % (number, width), re.IGNORECASE)
    for line_number, line in enumerate(raw.splitlines()[skip:], skip + 1):
        if not valid.fullmatch(line):
            raise InputError(
                f"line {line_number} has {quoted(line.decode().strip())} where there should be "
                f"{counted(width, 'number')}"
            )
    raise InputError(f"its lines do not each hold {counted(width, 'number')}")


def _check_count(found: int, declared: int, what: str) -> None:
    if found != declared:
        hint = f", {declared - found:,} fewer; it may be cut short" if found < declared else ""
        raise InputError(f"it declares {declared:,} {what} but has {found:,}{hint}")


def _indices(rows: np.ndarray, cols: np.ndarray, shape: tuple[int, int]) -> tuple[np.ndarray, ...]:
    inside = (rows >= 1) & (rows <= shape[0]) & (cols >= 1) & (cols <= shape[1])
    if rows.dtype.kind == "f":
        inside &= (rows == np.floor(rows)) & (cols == np.floor(cols))
    if not inside.all():
        first = inside.argmin()
        raise InputError(
            f"entry {first + 1:,} is at ({rows[first]:.15g}, {cols[first]:.15g}), outside the "
            f"declared {shape[0]:,} x {shape[1]:,}; positions count from 1"
        )
    index_type = sp.get_index_dtype(maxval=max(shape))
    return tuple(side.astype(index_type, copy=False) - 1 for side in (rows, cols))


def _dense(values: np.ndarray, shape: tuple[int, int], sign: int) -> np.ndarray:
    """An array stored column by column: all of it, or its lower triangle."""
    side = shape[0]
    _check_count(len(values), side * (side + sign) // 2 if sign else side * shape[1], "entries")
    if not sign:
        return values.reshape(shape, order="F")
    upper = np.zeros(shape)
    upper[np.triu_indices(side, sign < 0)] = values
    return upper.T + sign * np.triu(upper, 1)
