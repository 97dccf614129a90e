"""Time and peak memory of the command line, with all defaults, on large and odd shapes of simulated data.

python benchmarks/scale.py [--against CHECKOUT] [--cancelling] [SHAPE ...]

With another checkout of the project, each shape runs there too, and the ratio of the times is shown.
`--cancelling` runs it once more, for the longest time between two moments at which it could be cancelled.
That run is in this process, whose memory then counts towards the peaks of later shapes.
"""

import argparse
import compileall
import os
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from threading import Event
from typing import NamedTuple

import numpy as np
import pandas as pd

import samescale
from generate import analysis_of, factor_data, graded_data, occasion_data
from samescale.estimation import threads
from samescale.progress import watched

# Its last line adds the peak of the process to that of its second process, though they may not coincide.
RUN = """
import resource, sys
from samescale.cli import main
status = main()
print(sum(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)))
sys.exit(status)
"""


class Shape(NamedTuple):
    n: int  # people in each group
    n_groups: int
    n_items: int
    n_factors: int = 1
    n_categories: int = 4  # 0: continuous
    gaps: float = 0.0
    n_occasions: int = 1

    def frame(self) -> pd.DataFrame:
        rng, shifts = np.random.default_rng(4), 0.4 * (np.arange(self.n_items) % 10 == 0)
        sizes = [self.n] * self.n_groups
        cuts = tuple(np.linspace(-1.2, 1.2, self.n_categories - 1)) if self.n_categories else ()
        if self.n_occasions > 1:
            means = np.linspace(0, 0.5, self.n_occasions).tolist()
            return occasion_data(rng, self.n, self.n_items, self.n_factors, means, cuts)
        if self.n_categories and self.n_factors == 1:
            return graded_data(rng, sizes, self.n_items, self.n_categories, shifts=shifts, gaps=self.gaps)
        return factor_data(rng, sizes, self.n_items, self.n_factors, shifts=shifts, cuts=cuts, gaps=self.gaps)


SHAPES = {
    "100-items": Shape(500, 2, 100, 10),
    "40-items-30-groups": Shape(500, 30, 40, 4),
    "60-items-60-groups": Shape(500, 60, 60, 6),
    "200-items": Shape(500, 2, 200, 10),
    "20-items-8-occasions": Shape(500, 1, 20, 2, n_occasions=8),
    "16-occasions": Shape(500, 1, 10, n_categories=0, n_occasions=16),
    "30-occasions": Shape(500, 1, 10, n_categories=0, n_occasions=30),
    "half-million": Shape(12_500, 40, 30, n_categories=5),
    "100-items-one-scale": Shape(500, 2, 100),
    "40-items-30-groups-one-scale": Shape(500, 30, 40),
    "30-occasions-of-ratings": Shape(500, 1, 10, n_occasions=30),
    "own-patterns": Shape(5000, 2, 30, 3, n_categories=0, gaps=0.2),
    "100-groups": Shape(300, 100, 12, 2, n_categories=5, gaps=0.01),
    "200-continuous-items-with-gaps": Shape(1500, 2, 200, 10, n_categories=0, gaps=0.01),
}


def measure(checkout: Path, folder: str) -> tuple[float, float]:
    """Seconds and peak megabytes, or NaN for a failure."""
    compileall.compile_dir(checkout / "engine", quiet=1)  # as it is once installed
    paths = os.pathsep.join(str(checkout / part) for part in ("engine", "resources"))
    command = [sys.executable, "-c", RUN, "run", "a.toml", "--out", "results.json"]
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, env=os.environ | {"PYTHONPATH": paths})
    if done.returncode:
        return np.nan, np.nan
    return time.perf_counter() - start, int(done.stdout.split()[-1]) / (
        1e6 if sys.platform == "darwin" else 1e3
    )


def longest_wait(folder: str) -> tuple[float, str]:
    """Seconds between two checkpoints, and the step in which that was."""
    threads.MANY_ANSWERS = sys.maxsize  # a method in a second thread has checkpoints that are not seen here
    stages, moments = ["reading"], [(time.perf_counter(), "reading")]

    class Watch(Event):
        def is_set(self) -> bool:
            moments.append((time.perf_counter(), stages[-1]))
            return False

    with watched(stages.append, Watch()):
        samescale.run(Path(folder, "a.toml"))
    return max((end - start, stage) for (start, _), (end, stage) in pairwise(moments))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path)
    parser.add_argument("--cancelling", action="store_true")
    parser.add_argument("shapes", nargs="*", default=list(SHAPES))
    arguments = parser.parse_args()
    for name in arguments.shapes:
        with tempfile.TemporaryDirectory() as folder:
            frame = SHAPES[name].frame()
            frame.to_csv(Path(folder, "data.csv"), index=False, float_format="%.4g")
            analysis = analysis_of(frame, SHAPES[name].n_factors, data={"file": "data.csv"})
            Path(folder, "a.toml").write_text(analysis.to_toml())
            del frame
            seconds, megabytes = measure(Path(__file__).parents[1], folder)
            line = f"{name:32} {seconds:6.1f} s {megabytes:7,.0f} MB"
            if arguments.against:
                other, megabytes = measure(arguments.against, folder)
                line += f"   against {other:6.1f} s {megabytes:7,.0f} MB: {other / seconds:.1f}x"
            if arguments.cancelling:
                line += "   cancels within {:.1f} s ({})".format(*longest_wait(folder))
        print(line, flush=True)


if __name__ == "__main__":
    main()
