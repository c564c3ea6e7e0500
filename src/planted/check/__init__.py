"""The independent checker: the only code that can grant `proved` or `bounded`.

It imports the standard library, NumPy and SciPy, and nothing from the solvers, so a solver's bug
cannot certify itself. It trusts nothing in a certificate and bounds its own rounding errors.
"""

from .certificate import Certificate
from .chunks import Chunks, chunks_of
from .errors import InputError
from .verdict import Verdict
from .verify import verify

__all__ = ["Certificate", "Chunks", "InputError", "Verdict", "chunks_of", "verify"]
