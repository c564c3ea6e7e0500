"""The compiled loops behind the dense and sparse matrices.

Sparse kernels take row pointers, column indices and values first. Blocks of vectors and factors
are C-ordered, with a whole number of lanes in each row. Callers allocate, which keeps compilation
short.
"""

# mypy: disable-error-code="call-arg, arg-type, var-annotated"
import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ..._linalg.jit import inlined, kernel
from ..._linalg.lanes import LANES, WIDE_REGISTERS, load, multiply_add, outside, store, total, zeros

Array = np.ndarray

Lines = tuple[Array, Array, Array]
"""Row pointers (int64), column indices (uint32) and values. One set of types compiles once."""

Limits = tuple[float, float]
"""The least and the greatest offset from the data, as in `Box`."""

PANEL = 4 * LANES
"""Columns of a low-rank product computed at once: four sums hide the latency of each."""

BAND = 32
"""Rows that share each reading of a panel."""

ROOT_STEPS = 80

FLAT_SLOPES = (1e-9, 1e-14)
"""Slopes that count as zero, in float32 and float64. The last may be one small weight squared."""


@kernel
def scatter_one(pointers: Array, indices: Array, values: Array, x: Array, out: Array) -> None:
    """out += Aᵀ x for one vector, reading only the rows in its support."""
    for row in range(x.size):
        weight = x[row]
        if weight != 0:
            for entry in range(np.uint64(pointers[row]), np.uint64(pointers[row + 1])):
                out[indices[entry]] += weight * values[entry]


@kernel
def scatter(
    pointers: Array, indices: Array, values: Array, start: int, stop: int, x: Array, out: Array
) -> None:
    """out[group] += Aᵀ x over some rows, reading only those in the support of each lane group."""
    for group in range(out.shape[0]):
        for row in range(start, stop):
            weights = load(x, row * x.shape[1] + group * LANES)
            if outside(weights, 0.0, 0.0):
                for entry in range(np.uint64(pointers[row]), np.uint64(pointers[row + 1])):
                    at = (group * out.shape[1] + indices[entry]) * LANES
                    store(out, at, multiply_add(values[entry], weights, load(out, at)))


@kernel
def gather_one(pointers: Array, indices: Array, values: Array, x: Array, out: Array) -> None:
    for row in range(pointers.size - 1):
        product = 0.0
        for entry in range(np.uint64(pointers[row]), np.uint64(pointers[row + 1])):
            product += values[entry] * x[indices[entry]]
        out[row] = product


@kernel
def gather(pointers: Array, indices: Array, values: Array, x: Array, out: Array, at: int) -> None:
    """Write A x, for one group of lanes, into out's columns from `at`."""
    for row in range(pointers.size - 1):
        first, last = np.uint64(pointers[row]), np.uint64(pointers[row + 1])
        even = odd = zeros(x)
        for entry in range(first, last):
            even, odd = odd, multiply_add(values[entry], load(x, indices[entry] * LANES), even)
        store(out, row * out.shape[1] + at, multiply_add(1.0, even, odd))


@kernel
def select(
    pointers: Array, indices: Array, values: Array, rows: Array, places: Array,
    out_pointers: Array, out_indices: Array, out_values: Array,
) -> None:  # fmt: skip
    """Copy some rows, renumbering columns by `places` and dropping those with a negative one."""
    count = 0
    for position in range(rows.size):
        for entry in range(pointers[rows[position]], pointers[rows[position] + 1]):
            place = places[indices[entry]]
            out_indices[count], out_values[count] = place, values[entry]
            count += place >= 0
        out_pointers[position + 1] = count


@kernel
def add_energies(
    pointers: Array, indices: Array, values: Array, tau: float, of_rows: Array, of_cols: Array
) -> None:
    for row in range(of_rows.size):
        energy = 0.0
        for entry in range(np.uint64(pointers[row]), np.uint64(pointers[row + 1])):
            excess = max(abs(values[entry]) - tau, 0.0)
            energy += excess * excess
            of_cols[indices[entry]] += excess * excess
        of_rows[row] = energy


@kernel
def subtract_outer(
    pointers: Array, indices: Array, values: Array, w: Array, h: Array, floor: float
) -> None:
    for row in range(w.size):
        if w[row] != 0:
            for entry in range(pointers[row], pointers[row + 1]):
                values[entry] = max(values[entry] - w[row] * h[indices[entry]], floor)


@kernel
def dense_scatter(data: Array, x: Array, out: Array, picks: Array) -> None:
    """out += xᵀ A, adding each row of A only to the sums that have a weight on it."""
    for row in range(data.shape[0]):
        count, line = 0, data[row]
        for vector in range(x.shape[1]):
            picks[count] = vector
            count += x[row, vector] != 0
        for pick in range(count):
            weight, sums = x[row, picks[pick]], out[picks[pick]]
            for col in range(line.size):
                sums[col] += weight * line[col]


@kernel
def dense_energies(data: Array, tau: float, of_rows: Array, of_cols: Array) -> None:
    limit, zero = np.float32(tau), np.float32(0)
    for row in range(data.shape[0]):
        energy = zero
        for col in range(data.shape[1]):
            excess = max(abs(data[row, col]) - limit, zero)
            energy += excess * excess
            of_cols[col] += excess * excess
        of_rows[row] = energy


@kernel
def dense_subtract_outer(
    data: Array, single: Array, w: Array, h: Array, floor: float, start: int, stop: int
) -> None:
    for row in range(start, stop):
        weight, line, single_line = w[row], data[row], single[row]
        if weight != 0:
            for col in range(h.size):
                value = max(line[col] - weight * h[col], floor)
                line[col], single_line[col] = value, value


@kernel
def dense_overflow(
    guess: Array, data: Array, limits: Limits, skip_rows: Array, skip_cols: Array
) -> None:
    """Overwrite `guess` with its part outside data + limits."""
    least, most = np.float32(limits[0]), np.float32(limits[1])
    for row in range(guess.shape[0]):
        skip = skip_rows[row]
        for col in range(guess.shape[1]):
            offset = guess[row, col] - data[row, col]
            excess = offset - min(max(offset, least), most)
            guess[row, col] = np.float32(0) if skip & skip_cols[col] else excess


@inlined
def entry_of_product(left: Array, right: Array, row: int, col: int) -> float:
    width = left.shape[1]
    sums = zeros(left)
    for group in range(0, width, LANES):
        sums = multiply_add(load(left, row * width + group), load(right, col * width + group), sums)
    return total(sums)


@inlined
def fill_panel(left: Array, row: int, panels: Array, panel: int, out: Array, at: int) -> None:
    """Write one panel of one row of a low-rank product at a flat offset into `out`."""
    first = second = third = fourth = zeros(left)
    for term in range(panels.shape[1]):
        factor, offset = left[row, term], (panel * panels.shape[1] + term) * PANEL
        first = multiply_add(factor, load(panels, offset), first)
        second = multiply_add(factor, load(panels, offset + LANES), second)
        third = multiply_add(factor, load(panels, offset + 2 * LANES), third)
        fourth = multiply_add(factor, load(panels, offset + 3 * LANES), fourth)
    store(out, at, first)
    store(out, at + LANES, second)
    store(out, at + 2 * LANES, third)
    store(out, at + 3 * LANES, fourth)


@inlined
def fill_panel_twice(
    left: Array, row: int, other: int, panels: Array, panel: int, out: Array
) -> None:
    """`fill_panel` for two rows, which share each load."""
    first = second = third = fourth = fifth = sixth = seventh = eighth = zeros(left)
    for term in range(panels.shape[1]):
        factor, others = left[row, term], left[other, term]
        offset = (panel * panels.shape[1] + term) * PANEL
        part = load(panels, offset)
        first, fifth = multiply_add(factor, part, first), multiply_add(others, part, fifth)
        part = load(panels, offset + LANES)
        second, sixth = multiply_add(factor, part, second), multiply_add(others, part, sixth)
        part = load(panels, offset + 2 * LANES)
        third, seventh = multiply_add(factor, part, third), multiply_add(others, part, seventh)
        part = load(panels, offset + 3 * LANES)
        fourth, eighth = multiply_add(factor, part, fourth), multiply_add(others, part, eighth)
    for at, sums in enumerate((first, second, third, fourth, fifth, sixth, seventh, eighth)):
        store(out, at * LANES, sums)


@kernel
def large_in_band(
    left: Array, rows: Array, widths: Array, panels: Array, limits: Limits,
    line: Array, counts: Array, places: Array, values: Array,
) -> None:  # fmt: skip
    """List each row's entries of a low-rank product that are outside the limits.

    The rows come widest first. Each panel stays in the cache while all of them read it.
    """
    least, most = np.float32(limits[0]), np.float32(limits[1])
    active = rows.size
    for panel in range(panels.shape[0]):
        while active and widths[rows[active - 1]] <= panel * PANEL:
            active -= 1
        for pair in range(0, active, 2):
            other = rows[min(pair + 1, active - 1)]
            if WIDE_REGISTERS:
                fill_panel_twice(left, rows[pair], other, panels, panel, line)
            else:
                fill_panel(left, rows[pair], panels, panel, line, 0)
                fill_panel(left, other, panels, panel, line, PANEL)
            for half in range(min(2, active - pair)):
                slot, large = rows[pair + half] % BAND, 0
                for group in range(0, PANEL, LANES):
                    large |= outside(load(line, half * PANEL + group), least, most) << group
                count = counts[slot]
                while large:
                    place = trailing_zeros(large)
                    large &= large - 1
                    places[slot, count] = panel * PANEL + place
                    values[slot, count] = line[half * PANEL + place]
                    count += 1
                counts[slot] = count


@kernel
def sparse_overflow(
    pointers: Array, indices: Array, values: Array, start: int, stop: int,
    left: Array, right: Array, panels: Array, order: Array, widths: Array, limits: Limits,
    skip_rows: Array, skip_cols: Array, last_row: Array, ranked: Array,
    line: Array, counts: Array, places: Array, large: Array,
    out_pointers: Array, out_indices: Array, out_values: Array,
) -> int:  # fmt: skip
    """The part of left rightᵀ outside A + limits, for as many rows as fit. Returns how many did.

    Among A's zeros, row i can overflow only in the columns order[:widths[i]]. `ranked` has the
    rows from `start`, each band of them widest first.
    """
    count, least, most = 0, np.float32(limits[0]), np.float32(limits[1])
    for row in range(start, stop):
        if (row - start) % BAND == 0:
            counts[:] = 0
            band = ranked[row - start : row - start + BAND]
            large_in_band(left, band, widths, panels, limits, line, counts, places, large)
        slot, skip = row % BAND, skip_rows[row]
        if count + pointers[row + 1] - pointers[row] + counts[slot] >= out_values.size:
            return row - start
        # Zeros are dropped in a loop apart: a store whose place awaits a sum stalls later loads.
        end = np.uint64(count)
        for entry in range(np.uint64(pointers[row]), np.uint64(pointers[row + 1])):
            col = indices[entry]
            last_row[col] = row
            offset = entry_of_product(left, right, row, col) - values[entry]
            out_indices[end], out_values[end] = col, offset - min(max(offset, least), most)
            end += np.uint64(1)
        for at in range(counts[slot]):
            col, value = order[places[slot, at]], large[slot, at]
            excess = (value - min(max(value, least), most)) * np.float32(last_row[col] != row)
            out_indices[end], out_values[end] = col, excess
            end += np.uint64(1)
        if skip:
            for entry in range(np.uint64(count), end):
                out_values[entry] *= np.float32(not skip_cols[out_indices[entry]])
        for entry in range(np.uint64(count), end):
            col, value = out_indices[entry], out_values[entry]
            out_indices[np.uint64(count)], out_values[np.uint64(count)] = col, value
            count += value != 0
        out_pointers[row - start + 1] = count
    return stop - start


def root_tolerance(dtype: np.dtype, tau: float, v: Array) -> float:
    """Rough in float32, which only steers a search, and near rounding in float64."""
    return (1e-3 if dtype == np.float32 else 1e-13) * tau * float(np.abs(v).sum())


@kernel
def clip_root(
    guess: Array, data: Array, v: Array, count: int, limits: Limits,
    constant: float, slope: float, root: float, tolerance: float,
) -> float:  # fmt: skip
    """Solve constant + slope b + Σ v clip(guess + b v, data + limits) = 0 for b, from `root`.

    The left side is increasing and piecewise linear, so this is Newton's method inside a bracket.
    Where there is no solution, it returns a b at which the left side has stopped changing.
    """
    real = guess.dtype.type
    least, most = real(limits[0]), real(limits[1])
    low, high = -np.inf, np.inf
    flat = FLAT_SLOPES[0] if guess.itemsize == 4 else FLAT_SLOPES[1]
    for _ in range(ROOT_STEPS):
        shift, value, derivative = real(root), real(0), real(0)
        for at in range(count):
            offset = guess[at] + shift * v[at] - data[at]
            clipped = min(max(offset, least), most)
            value += v[at] * (data[at] + clipped)
            derivative += v[at] * v[at] if clipped == offset else real(0)
        error = constant + slope * root + value
        if abs(error) <= tolerance:
            break
        if error > 0:
            high = root
        else:
            low = root
        if slope + derivative > flat:
            proposal = root - error / (slope + derivative)
        else:
            # A flat stretch may be long. Go as far as the first entry that could do it alone needs.
            distance = np.inf
            for at in range(count):
                offset = guess[at] + shift * v[at] - data[at]
                excess, square = (offset - min(max(offset, least), most)) * v[at], v[at] * v[at]
                if excess * error > 0 and square > flat:
                    distance = min(distance, abs(excess + error) / square)
            if distance == np.inf:
                break
            proposal = root - np.sign(error) * distance
        if real(proposal) == shift:
            break
        root = proposal if low < proposal < high else (low + high) / 2
    return root


@kernel
def dense_balance(
    guess: Array,
    data: Array,
    v: Array,
    limits: Limits,
    targets: Array,
    tolerance: float,
    roots: Array,
) -> None:
    for row in range(roots.size):
        roots[row] = clip_root(
            guess[row], data[row], v, v.size, limits, -targets[row], 0.0, roots[row], tolerance
        )


@kernel
def sparse_balance(
    pointers: Array, indices: Array, values: Array, start: int, stop: int,
    left: Array, right: Array, panels: Array, v: Array, limits: Limits,
    targets: Array, unclipped: Array, free: Array, tolerance: float, scratch: Array, roots: Array,
) -> None:  # fmt: skip
    """`dense_balance`, on a row's stored entries alone where none of its zeros is clipped.

    `unclipped` is left rightᵀ v, and `scratch` is four rows of zeros.
    """
    guess, data, direction, whole_row = scratch[0], scratch[1], scratch[2], scratch[3]
    length = 0.0
    for col in range(v.size):
        length += v[col] * v[col]
    for row in range(start, stop):
        first, count = pointers[row], pointers[row + 1] - pointers[row]
        if abs(roots[row]) <= free[row]:
            constant, slope = unclipped[row] - targets[row], length
            for at in range(count):
                col = indices[first + at]
                guess[at] = entry_of_product(left, right, row, col)
                data[at], direction[at] = values[first + at], v[col]
                constant -= v[col] * guess[at]
                slope -= v[col] * v[col]
            slope = max(slope, 0.0)
            roots[row] = clip_root(
                guess, data, direction, count, limits, constant, slope, roots[row], tolerance
            )
            if abs(roots[row]) <= free[row]:
                continue
        for panel in range(panels.shape[0]):
            fill_panel(left, row, panels, panel, guess, panel * PANEL)
        for entry in range(first, first + count):
            whole_row[indices[entry]] = values[entry]
        roots[row] = clip_root(
            guess, whole_row, v, v.size, limits, -targets[row], 0.0, roots[row], tolerance
        )
        for entry in range(first, first + count):
            whole_row[indices[entry]] = 0
