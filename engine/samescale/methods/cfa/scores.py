"""Each person's factor scores on the common scale, and their answers with the bias taken out."""

from collections.abc import Sequence

import numpy as np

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
    by_block = fit.estimator.factor_scores(layout.block, values, fit.point)
    by_unit = [factors for block in by_block for factors in np.hsplit(block, layout.n_occasions)]
    points = np.reshape([0.0] * len(design.items) + [row.points for row in biases], (-1, len(design.items)))
    is_linear = np.array(layout.n_thresholds) == 0
    columns = []
    for g, (factors, responses) in enumerate(zip(by_unit, sample.responses)):
        # With unequal loadings, a continuous item's bias depends on the person's level.
        slopes = (model.loadings[g] - model.loadings[0]) * (fit.estimator.scales * is_linear)[:, None]
        gap = points[g, flagged] + (factors - model.factor_means[g]) @ slopes[flagged].T
        columns.append(np.hstack([factors, responses[:, flagged] - gap]))
    headings = [f"{factor}: CFA factor score" for factor in design.latents]
    headings += [f"{design.items[item]}: corrected for bias" for item in flagged]
    if sample.n_occasions > 1:
        headings = [f"{heading}, {occasion}" for occasion in sample.groups for heading in headings]
    return Scores(
        rows=np.concatenate(sample.block_rows),
        headings=tuple(headings),
        values=np.vstack(sample.in_blocks(columns)),
    )
