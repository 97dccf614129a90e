"""The exploration on simulated data: how often it is right, and how fast.

python benchmarks/exploration.py [--replications 100]
python benchmarks/exploration.py --speed RSCRIPT    # beside psych, which that Rscript must have
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import generate
import samescale
from samescale import InputError
from samescale.methods.exploration.parallel import N_DRAWS

FOUR, SKEWED = (-1.0, 0.0, 1.0), (0.5, 1.1, 1.7)
# sizes, items, factors, and how the data are made
CONDITIONS = {
    "2 x 500, continuous": ([500, 500], 15, 3, {}),
    "2 x 100, continuous": ([100, 100], 15, 3, {}),
    "2 x 500, skewed scores, 20% gaps": ([500, 500], 15, 3, {"skewed": True, "gaps": 0.2}),
    "2 x 500, four categories": ([500, 500], 15, 3, {"cuts": FOUR}),
    "2 x 300, piled up at the floor": ([300, 300], 15, 3, {"cuts": SKEWED}),
    "2 x 500, binary": ([500, 500], 15, 3, {"cuts": (0.5,)}),
    "2 x 5,000, continuous": ([5000, 5000], 15, 3, {}),
    "20 x 200, continuous": ([200] * 20, 15, 3, {}),
    "2 x 500, 200 clusters with a shared trait": ([500, 500], 15, 3, {"clustered": True}),
}
PSYCH = """
suppressMessages({library(psych); library(GPArotation)}); options(mc.cores = 1)
given <- commandArgs(TRUE); d <- read.csv(given[1]); k <- as.integer(given[2]); kind <- given[3]
draws <- as.integer(given[4])
spent <- system.time(capture.output({
  fits <- lapply(split(d[-1], d$group), function(x) {
    fa.parallel(x, fa = "pc", cor = kind, n.iter = draws, plot = FALSE)
    fa(x, k, fm = "ml", rotate = "oblimin", cor = kind, scores = "none")
  })
  factor.congruence(fits[[1]], fits[[2]])
}))
cat(sum(spent[c("user.self", "sys.self")]))
"""


def explore(frame: pd.DataFrame, factors: int | None = None) -> samescale.Results:
    data = {"group": "group", "reference": "g1"} | ({"cluster": "cluster"} if "cluster" in frame else {})
    items = [name for name in frame if name.startswith("q")]
    return samescale.run({"data": data, "exploration": {"items": items, "factors": factors}}, frame)


def draw(rng: np.random.Generator, condition: str, stretch: float) -> pd.DataFrame:
    """`stretch` multiplies the second group's loading of q2."""
    sizes, n_items, n_factors, how = CONDITIONS[condition]
    how = dict(how)
    is_clustered = how.pop("clustered", False)
    how["stretches"] = np.where(np.arange(n_items) == 1, stretch, 1.0)
    frame = generate.factor_data(rng, sizes, n_items, n_factors, **how)
    if is_clustered:  # half of each answer's variance is the cluster's, and has the same structure
        shared = generate.factor_data(rng, [size // 5 for size in sizes], n_items, n_factors, **how)
        frame.iloc[:, 1:] += np.repeat(shared.iloc[:, 1:].to_numpy(), 5, axis=0)
        frame["cluster"] = np.arange(len(frame)) // 5
    return frame


def accuracy(replications: int) -> None:
    print("| Data | Right number | Fit rejected | False alarm | Finds the item | Question |")
    print("|---|---|---|---|---|---|")
    for condition, (_, _, n_factors, _) in CONDITIONS.items():
        rng, rows, questions = np.random.default_rng(1), [], 0
        for _ in range(replications):
            try:
                alike, unlike = (explore(draw(rng, condition, by)).methods["exploration"] for by in (1.0, 0.3))
            except InputError:
                questions += 1
                continue
            rejected = np.mean([group.p < 0.05 for group in alike.groups])
            found = any((row.item, row.group) == ("q2", "g2") for row in unlike.differences)
            rows.append([len(alike.factors) == n_factors, rejected, bool(alike.differences), found])
        shares = [*np.mean(rows, axis=0), questions / replications]
        print("|", " | ".join([condition, *(f"{share:.0%}" for share in shares)]), "|", flush=True)


def speed(rscript: str) -> None:
    """Seconds of processor time, without starting either program: medians of up to 15 turns each. The
    ratio is taken within each turn, since a shared machine's speed drifts."""
    print("| Data | psych's draws | SameScale | psych | Ratio |\n|---|---|---|---|---|")
    for sizes, n_items, how, kind, draws in (
        ([1400, 1400], 25, {}, "cor", 20),
        ([1000, 1000], 60, {}, "cor", 20),
        ([1000, 1000], 60, {}, "cor", N_DRAWS),
        ([500, 500], 25, {"cuts": FOUR}, "poly", 20),
    ):
        frame = generate.factor_data(np.random.default_rng(1), sizes, n_items, 5, **how)
        explore(frame)
        ours, theirs = [], []
        with tempfile.TemporaryDirectory() as folder:
            frame.to_csv(data := Path(folder, "data.csv"), index=False)
            (script := Path(folder, "psych.R")).write_text(PSYCH)
            while len(ours) < 15 and sum(theirs) < 100:
                start = time.process_time()
                explore(frame)
                ours.append(time.process_time() - start)
                theirs.append(float(subprocess.check_output([rscript, script, data, "5", kind, str(draws)])))
        ratio = np.median(np.divide(theirs, ours))
        print(
            f"| 2 x {sizes[0]:,}, {n_items} items, {kind} | {draws} | {np.median(ours):.3f} | "
            f"{np.median(theirs):.2f} | {ratio:.1f}x |",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=100)
    parser.add_argument("--speed", metavar="RSCRIPT")
    options = parser.parse_args()
    if options.speed:
        speed(options.speed)
    else:
        accuracy(options.replications)
