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

# people per group, groups, items, factors, share of gaps, answer categories (0: continuous)
SHAPES = {
    "people-1x": (1250, 4, 30, 1, 0, 5),
    "people-10x": (12_500, 4, 30, 1, 0, 5),
    "groups-10x": (1250, 40, 30, 1, 0, 5),
    "half-million": (12_500, 40, 30, 1, 0, 5),
    "100-items-10-factors": (2000, 2, 100, 10, 0, 5),
    "100-items-one-scale": (1000, 2, 100, 1, 0, 5),
    "own-patterns": (5000, 2, 30, 3, 0.2, 0),
    "100-items-own-patterns": (1500, 2, 100, 10, 0.05, 0),
    "100-groups": (300, 100, 12, 2, 0.01, 5),
    "200-items-with-gaps": (1500, 2, 200, 10, 0.01, 0),
    "200-four-point-items": (1500, 2, 200, 10, 0.01, 4),
}


def main() -> None:
    print("| Shape | People | Groups | Items | Seconds | Peak MB |\n|" + "---|" * 6)
    for name in sys.argv[1:] or SHAPES:
        n, n_groups, n_items, n_factors, gaps, categories = SHAPES[name]
        rng, shifts = np.random.default_rng(4), 0.4 * (np.arange(n_items) % 10 == 0)
        if categories and n_factors == 1:
            frame = graded_data(rng, [n] * n_groups, n_items, categories, shifts=shifts, gaps=gaps)
        else:
            cuts = tuple(np.linspace(-1.2, 1.2, categories - 1)) if categories else ()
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
