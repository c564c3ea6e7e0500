"""The checker's entry point, for data that may be on a cluster."""

import os
from typing import Any

from ..check import Certificate, Verdict
from ..check import verify as check_certificate
from .inputs import from_cluster


def verify(data: Any, certificate: Certificate | str | os.PathLike[str]) -> Verdict:
    return check_certificate(from_cluster(data), certificate)


verify.__doc__ = check_certificate.__doc__
