"""How much memory a CFA will need, so that one which is too large is refused before it starts."""

from math import comb

import numpy as np

from samescale.data.description import Description
from samescale.data.sample import Sample
from samescale.messages import UnsuitableData
from samescale.remedies import MANAGE_GROUPS

MOST_BYTES = 4e9
MATRICES = 24  # of each block's parameters by themselves, that are held at once


def bytes_needed(sample: Sample, description: Description, *, ordinal: bool) -> float:
    """WLSMV also keeps each person's influence on each statistic."""
    design, n_occasions = sample.design, sample.n_occasions
    n_items, n_latents = len(design.items), n_occasions * len(design.latents)
    of_unit = sum(map(len, design.members)) + 2 * n_items + len(design.pairs)
    size, n_blocks = n_occasions * of_unit + comb(n_latents + 2, 2), len(sample.groups) // n_occasions
    if not ordinal:
        # Only one fit at a time holds the residuals' covariances over time, in more matrices under FIML.
        lagged, has_gaps = comb(n_occasions, 2) * n_items, any(np.isnan(own).any() for own in sample.responses)
        return 8.0 * n_blocks * (MATRICES * size**2 + (9 if has_gaps else 3) * lagged * (lagged + 2 * size))
    n_thresholds = n_occasions * int(np.maximum(description.n_categories - 1, 0).sum())
    size, n_statistics = size + n_thresholds, comb(n_occasions * n_items + 1, 2) + n_thresholds
    rows = [min(len(own), n_statistics) for own in sample.block_rows]
    return 8.0 * (
        n_blocks * MATRICES * size**2 + sum(n * (n_statistics + n) for n in rows) + max(rows) * n_statistics
    )


def check_size(sample: Sample, description: Description, *, ordinal: bool) -> None:
    if (needed := bytes_needed(sample, description, ordinal=ordinal)) > MOST_BYTES:
        raise UnsuitableData(
            (
                f"The CFA of {len(sample.design.items)} items {sample.terms.at} {len(sample.groups)} "
                f"{sample.terms.plural} would need about {needed / 1e9:.0f} GB of memory; the limit is "
                f"{MOST_BYTES / 1e9:.0f} GB. Analyse a few factors at a time, or compare fewer "
                f"{sample.terms.plural}{', or choose MLR' if ordinal else ''}."
            ),
            "model.factors or data.groups",
            MANAGE_GROUPS,
        )
