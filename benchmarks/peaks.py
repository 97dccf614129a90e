"""How often a bifactor sequence stops below a peak that further starts at every step would have found.

python benchmarks/peaks.py [RUNS]

The simulated designs vary in their sample size, their factors, the strength of the specific loadings, and in
whether two items are biased.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from unittest.mock import patch

import numpy as np
import pandas as pd

import samescale
from generate_structures import orthogonal_data, structure_analysis
from samescale.editing import add_general_factor
from samescale.methods.cfa.fitting import Fitter

NOTICEABLE = 0.01  # in chi-square


def bifactor_case(seed: int) -> tuple[samescale.Analysis, pd.DataFrame]:
    rng = np.random.default_rng(seed)
    n_factors, per_factor, n = rng.integers(3, 5), rng.integers(3, 6), rng.choice([150, 300, 700, 2000])
    n_items = n_factors * per_factor
    specific = rng.uniform(rng.choice([0.05, 0.2, 0.35]), 0.6, (n_items, 1))
    pattern = np.repeat(np.eye(n_factors), per_factor, axis=0)
    frame = orthogonal_data(rng, [n, n], np.hstack([rng.uniform(0.3, 0.7, (n_items, 1)), specific * pattern]))
    frame.loc[frame.group == "g2", ["q1", "q5"]] += rng.choice([0, 0.4])
    analysis = structure_analysis(frame, n_factors, cfa={"estimator": "ML", "search": False})
    return add_general_factor(analysis), frame


def losses(seed: int) -> list[float]:
    """By how much each step's chi-square is the higher, where it has a solution with all the starts."""
    analysis, frame = bifactor_case(seed)
    default = samescale.run(analysis, frame).cfa.full
    with patch.object(Fitter, "_is_doubtful", return_value=True):
        thorough = samescale.run(analysis, frame).cfa.full
    return [
        own.chi2 - best.chi2 if own.admissible else np.inf
        for own, best in zip(default, thorough)
        if best.admissible
    ]


def main() -> None:
    n_runs = int(sys.argv[1]) if len(sys.argv) > 1 else 300
    with ProcessPoolExecutor() as pool:
        found = np.concatenate(list(pool.map(losses, range(n_runs), chunksize=10)))
    print(
        f"{n_runs} runs, {len(found):,} solved steps: {(found > NOTICEABLE).sum()} at a lower peak; "
        f"the largest loss in chi-square is {found.max():.3f}"
    )


if __name__ == "__main__":
    main()
