"""Count proofs and false claims against HiGHS and Clarabel, on both sides of the transitions."""

import sys
from pathlib import Path

from harness import chosen, header, main, row

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from recovery.oracle import TRIALS

SEEDS = range(1000, 1200)


def proofs(options):
    header("Problem", "The truth is the unique optimum", "Of those, `proved`", "False claims")
    for problem in chosen(options, TRIALS):
        trials = {seed: TRIALS[problem](seed) for seed in SEEDS}
        unique = [trial for trial in trials.values() if trial.unique]
        faults = [f"seed {seed}: {trial.fault}" for seed, trial in trials.items() if trial.fault]
        proved = sum(trial.proved for trial in unique)
        row(f"`{problem}`", len(unique), proved, "; ".join(faults) or 0)


if __name__ == "__main__":
    main(__doc__, [proofs])
