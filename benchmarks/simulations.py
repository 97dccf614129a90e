"""How often the default analysis is right, on data from a known truth.

python benchmarks/simulations.py [cfa irt ordinal persons] [--replications 1000]
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

import samescale
from generate import analysis_of, factor_data, graded_data, item_names

TRUE_MEAN = -0.4


def replicate(study: str, biased: bool, seed: int) -> dict[str, float]:
    rng = np.random.default_rng([2027, seed, biased])
    # Power depends on an item's slope, so the shifted items are drawn anew in each replication.
    shifts = rng.permutation([0.4 * biased] * 3 + [0.0] * 7)
    truth = {name for name, shift in zip(item_names(10), shifts) if shift}
    if study == "persons":
        frame = graded_data(rng, [500, 500], 20)
        scale = samescale.run(analysis_of(frame, irt={"tests": []}), frame).scales[0]
        return {
            "corrected statistic flags": scale.persons.flagged.mean(),
            "Zl rejects": (scale.persons.zl < -1.645).mean(),
        }
    figures = {}
    if study == "irt":
        frame = graded_data(rng, [500, 500], 10, shifts=shifts)
        scale = samescale.run(analysis_of(frame, irt={}), frame).scales[0]
        flagged, latent = set(scale.flagged), scale.model("partial").latent[0]
        ignoring = scale.model("invariant").latent[0]
        figures["C2 rejects the baseline"] = scale.model("baseline").c2_p < 0.05
        if not biased:
            figures["C2 rejects the invariant model"] = scale.model("invariant").c2_p < 0.05
            figures["S-X2 rejects an item"] = np.mean([row.p < 0.05 for row in scale.item_fit])
    else:
        shape = {"skewed": True} if study == "cfa" else {"cuts": (-0.8, 0.0, 0.8)}
        frame = factor_data(rng, [500, 500], 10, shifts=shifts, **shape)
        cfa = samescale.run(analysis_of(frame, cfa={}), frame).cfa
        flagged, latent, ignoring = set(cfa.flagged), cfa.latent[0], cfa.latent_unadjusted[0]
    figures |= {
        "error of the latent mean": latent.mean - TRUE_MEAN,
        "its 95% interval covers": latent.mean_low < TRUE_MEAN < latent.mean_high,
    }
    if not biased:
        return {"any item flagged": bool(flagged), **figures}
    found = {"biased items found": len(flagged & truth) / 3, "clean items flagged": len(flagged - truth) / 7}
    return found | figures | {"error if bias is ignored": ignoring.mean - TRUE_MEAN}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=["cfa", "irt", "ordinal", "persons"])
    parser.add_argument("--replications", type=int, default=1000)
    options = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        for study in options.studies:
            for biased in (False,) if study == "persons" else (False, True):
                runs = list(
                    pool.map(partial(replicate, study, biased), range(options.replications), chunksize=20)
                )
                print(f"{study}, {'three items shifted' if biased else 'no bias'}, {len(runs)} replications")
                for name in runs[0]:
                    print(f"  {name:34}{np.mean([run[name] for run in runs]):8.4f}", flush=True)


if __name__ == "__main__":
    main()
