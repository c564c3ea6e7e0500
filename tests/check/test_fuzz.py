"""Whatever is done to a certificate, `verify` gives a true verdict or an InputError."""

import numpy as np
import pytest
from check import fuzz
from check.oracles import assert_true
from check.problems import NAMES, example

from planted.check.verify import THEOREMS


def test_every_problem_has_an_example():
    assert {name.partition(",")[0] for name in NAMES} == set(THEOREMS)


@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
@pytest.mark.parametrize("name", NAMES)
def test_damaged_contents(name):
    (data, certificate), rng = example(name), np.random.default_rng(0)
    assert fuzz.outcome(data, certificate)
    damaged = (fuzz.with_damaged_contents(certificate, rng) for _ in range(50))
    verdicts = [fuzz.outcome(data, each) for each in damaged]
    assert None not in verdicts
    assert sum(map(bool, verdicts)) < 25


@pytest.mark.parametrize("name", NAMES)
def test_slight_damage_is_accepted_only_where_the_claim_stays_true(name):
    (data, certificate), rng = example(name), np.random.default_rng(0)
    damaged = [fuzz.with_slight_damage(certificate, rng) for _ in range(60)]
    verdicts = [fuzz.outcome(data, each) for each in damaged]
    assert None not in verdicts
    assert any(verdicts)

    # A checker that accepted them all would have been caught.
    honest = fuzz.outcome(data, certificate)
    with pytest.raises(AssertionError):
        _ = [assert_true(data, each, honest) for each in damaged]


@pytest.mark.parametrize("name", NAMES)
def test_damaged_bytes(name, tmp_path):
    (data, certificate), rng = example(name), np.random.default_rng(NAMES.index(name))
    path, accepted = tmp_path / "certificate.npz", 0
    certificate.save(path)
    content = path.read_bytes()
    for _ in range(25):
        path.write_bytes(fuzz.with_damaged_bytes(content, rng))
        accepted += bool(fuzz.outcome(data, path))
    assert accepted < 15
