"""Time and peak memory of the command line, with all defaults, on large and odd shapes of data.

python benchmarks/scale.py [SHAPE ...]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from generate import analysis_of, factor_data, graded_data

# people per group, groups, items, factors, share of gaps, ratings or scores
SHAPES = {
    "people-1x": (1250, 4, 30, 1, 0, True),
    "people-10x": (12_500, 4, 30, 1, 0, True),
    "groups-10x": (1250, 40, 30, 1, 0, True),
    "half-million": (12_500, 40, 30, 1, 0, True),
    "100-items-10-factors": (2000, 2, 100, 10, 0, True),
    "100-items-one-scale": (1000, 2, 100, 1, 0, True),
    "own-patterns": (5000, 2, 30, 3, 0.2, False),
    "100-items-own-patterns": (1500, 2, 100, 10, 0.05, False),
    "100-groups": (300, 100, 12, 2, 0.01, True),
    "200-items": (1500, 2, 200, 10, 0, False),
}


def main() -> None:
    print("| Shape | People | Groups | Items | Seconds | Peak MB |\n|" + "---|" * 6)
    for name in sys.argv[1:] or SHAPES:
        n, n_groups, n_items, n_factors, gaps, ratings = SHAPES[name]
        rng, shifts = np.random.default_rng(4), 0.4 * (np.arange(n_items) % 10 == 0)
        if ratings and n_factors == 1:
            frame = graded_data(rng, [n] * n_groups, n_items, shifts=shifts, gaps=gaps)
        else:
            cuts = (-1.2, -0.4, 0.4, 1.2) if ratings else ()
            frame = factor_data(rng, [n] * n_groups, n_items, n_factors, shifts=shifts, cuts=cuts, gaps=gaps)
        with tempfile.TemporaryDirectory() as folder:
            frame.to_csv(Path(folder, "data.csv"), index=False, float_format="%.4g")
            Path(folder, "a.toml").write_text(
                analysis_of(frame, n_factors, data={"file": "data.csv"}).to_toml()
            )
            del frame
            start = time.perf_counter()
            command = [Path(sys.executable).with_name("samescale"), "run", "a.toml", "--out", "report.pdf"]
            _, status, usage = os.wait4(subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL).pid, 0)
            seconds = "failed" if status else f"{time.perf_counter() - start:.1f}"
        megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        print(
            f"| {name} | {n * n_groups:,} | {n_groups} | {n_items} | {seconds} | {megabytes:,.0f} |", flush=True
        )


if __name__ == "__main__":
    main()
