"""Release 0.1 wrote these results, from files that may be read differently today."""

from pathlib import Path

import pytest

STORED = Path(__file__).parents[1] / "fixtures" / "results-of-release-0.1"


@pytest.mark.parametrize(
    ("file", "folder", "differs"),
    [
        ("genes.txt", "genes", True),
        ("levels.parquet", "levels", True),
        ("zeros.mtx", "zeros", True),
        ("../field/sbs96_two_keys.csv", "keys", True),
        ("../field/tenx", "tenx", False),
        ("pairs.txt", "pairs", False),
    ],
)
def test_they_verify_and_say_if_the_reading_has_changed(planted, file, folder, differs):
    outcome = planted("verify", STORED / file, STORED / folder)
    assert (outcome.status, "--legacy 0.1" in outcome.out) == (0, differs)
