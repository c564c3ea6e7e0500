"""Count proofs and false claims against HiGHS and Clarabel, on both sides of the transitions.

python benchmarks/recovery_proofs.py [pursuit completion low-rank robust-pca] [--count 200]
"""

import argparse
import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from recovery.oracle import TRIALS

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("problems", nargs="*", default=list(TRIALS))
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=1000)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.count)
    for problem in arguments.problems:
        trials = {seed: TRIALS[problem](seed) for seed in seeds}
        unique = [seed for seed, trial in trials.items() if trial.unique]
        missed = [seed for seed in unique if not trials[seed].proved]
        faults = {seed: trial.fault for seed, trial in trials.items() if trial.fault}
        statuses = dict(Counter(trial.status for trial in trials.values()))
        print(
            f"{problem}: {len(unique) - len(missed)} proved of {len(unique)} unique optima, missed "
            f"seeds {missed}; {statuses}; false claims: {faults or 'none'}",
            flush=True,
        )
