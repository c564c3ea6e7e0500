"""Statuses and gaps against independent solvers, with and without noise."""

import pytest
from recovery.oracle import TRIALS


@pytest.mark.parametrize("problem", TRIALS)
def test_unique_optima_are_proved_and_nothing_false_is(problem):
    trials = [TRIALS[problem](seed) for seed in range(60 if problem == "pursuit" else 12)]
    assert [trial.fault for trial in trials if trial.fault] == []
    assert {trial.unique for trial in trials} == {True, False}
    assert all(trial.proved for trial in trials if trial.unique)


@pytest.mark.parametrize("problem", TRIALS)
@pytest.mark.parametrize("options", [{"noise": 0.03}, {"noise": 0, "method": "convex"}])
def test_the_other_forms_are_bounded_truly(problem, options):
    for seed in range(100, 103):
        trial = TRIALS[problem](seed, **options)
        assert not trial.fault
        assert trial.status in ("proved", "bounded")
