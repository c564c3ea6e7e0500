"""Says so where a few huge values, or a huge mean, make a relative accuracy mean little."""

import numpy as np

_WIDE_RANGE = 1000
_NOTICEABLE = 0.01


def median_size(values: np.ndarray) -> float:
    """The lower median of the nonzero values' sizes, or zero."""
    sizes = np.abs(values[values != 0])
    middle = (sizes.size - 1) // 2
    return float(np.partition(sizes, middle)[middle]) if sizes.size else 0.0


def range_warning(values: np.ndarray, accuracy: float) -> str:
    """A sentence to follow a claim with this relative accuracy, or nothing if none is needed."""
    deviation = median_size(values - np.quantile(values, 0.5, method="lower"))
    # Where most values are equal, the deviations are those of the huge ones alone.
    typical = min(deviation, median_size(values))
    ratio = float(np.abs(values).max()) / typical if typical else 0.0
    if ratio < _WIDE_RANGE or ratio * accuracy < _NOTICEABLE:
        return ""
    return (
        f" The data's largest value is {ratio:.2g} times its typical variation, so at this "
        "accuracy the claim says little about that variation."
    )
