"""Each person's factor scores on the common scale, and their answers with the bias taken out."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from samescale.arrays import Array
from samescale.data.sample import Sample
from samescale.estimation.records import ItemBias
from samescale.methods.cfa.records import Scores
from samescale.methods.cfa.solution import CfaFit


def person_scores(
    fit: CfaFit, sample: Sample, flagged: Sequence[int], biases: Sequence[ItemBias]
) -> Scores | None:
    """Factor scores use each group's own weights."""
    if fit.flaws or not sample.responses:
        return None
    layout, model, design = fit.layout, fit.model, fit.layout.design
    values = layout.replaced(fit.point.values, fit.filled_values)
    points = np.reshape([0.0] * len(design.items) + [row.points for row in biases], (-1, len(design.items)))
    # With unequal loadings, a continuous item's bias depends on the person's level.
    slopes = (model.loadings - model.loadings[0]) * (
        fit.estimator.scales * (np.array(layout.n_thresholds) == 0)
    )[:, None]
    compute = partial(
        _scores,
        fit.estimator.factor_scores(layout.block, values, fit.point),
        sample,
        flagged,
        points=points[:, flagged],
        slopes=slopes[:, flagged],
        factor_means=model.factor_means,
    )
    headings = [f"{factor}: CFA factor score" for factor in design.latents]
    headings += [f"{design.items[item]}: corrected for bias" for item in flagged]
    if sample.n_occasions > 1:
        headings = [f"{heading}, {occasion}" for occasion in sample.groups for heading in headings]
    return Scores(
        rows=np.concatenate(sample.block_rows),
        headings=tuple(headings),
        compute=compute,
    )


def _scores(
    factor_scores: Callable[[], list[Array]],
    sample: Sample,
    flagged: Sequence[int],
    *,
    points: Array,
    slopes: Array,
    factor_means: Array,
) -> Array:
    """A person's bias is their unit's `points` (units, flagged items), plus its `slopes` (units, flagged items,
    factors) times their distance from its mean."""
    by_unit = [factors for block in factor_scores() for factors in np.hsplit(block, sample.n_occasions)]
    columns = []
    for g, (factors, responses) in enumerate(zip(by_unit, sample.responses)):
        gap = points[g] + (factors - factor_means[g]) @ slopes[g].T
        columns.append(np.hstack([factors, responses[:, flagged] - gap]))
    return np.vstack(sample.in_blocks(columns))
