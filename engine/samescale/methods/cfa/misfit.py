"""Whether the factor structure itself fits poorly, which factors that concerns, and what to try."""

from collections.abc import Sequence

import numpy as np

from samescale.arrays import Array
from samescale.data.design import Design
from samescale.methods.cfa.notices import addition
from samescale.methods.cfa.records import CfaModel, Modification
from samescale.methods.evidence import Misfit, MisfitSource
from samescale.model.parameters import Kind

# A factor is concerned if its items' residual correlations reach this share of the size of all items'.
CONCERNED = 0.9
STANDS_OUT = 1.5  # a group's or an item's mean squared residual, over the typical one
MOST_NAMED = 4


def misfits(
    model: CfaModel,
    residual_correlations: Array,
    modifications: Sequence[Modification],
    *,
    design: Design,
    sizes: Sequence[int],
) -> dict[str, Misfit]:
    """By factor. `model` is the freest that converged. It need not be admissible: poor fit often causes
    that."""
    if not model.indices.is_poor:
        return {}
    weights = (
        np.isfinite(residual_correlations)
        * np.array(sizes)[:, None, None]
        * ~np.eye(len(design.items), dtype=bool)
    )
    squares = np.nan_to_num(residual_correlations) ** 2 * weights
    overall, found = np.sqrt(squares.sum() / weights.sum()), {}
    source = misfit_source(residual_correlations, design.items, sizes)
    for factor, members in zip(design.factors, design.members):
        if np.sqrt(squares[:, members].sum() / weights[:, members].sum()) < CONCERNED * overall:
            continue
        items = {design.items[item] for item in members}
        best = next(
            (m for m in modifications if m.item in items or (m.kind is not Kind.LOADING and m.other in items)),
            None,
        )
        if best is None:
            advice, remedy = "Check in the residual correlations whether the items belong together.", None
        elif best.kind is Kind.LOADING:
            advice = (
                f"The largest gain would come from letting {best.item} load on {best.other}, if that makes "
                "sense."
            )
            remedy = addition(best, "Add the cross-loading")
        else:
            advice = (
                f"The largest gain would come from letting the residuals of {best.item} and {best.other} "
                "covary, if that makes sense."
            )
            remedy = addition(best, "Let them covary")
        found[factor] = Misfit(
            model=f"{model.name} CFA model", indices=model.indices, advice=advice, remedy=remedy, source=source
        )
    return found


def misfit_source(residual_correlations: Array, items: Sequence[str], sizes: Sequence[int]) -> MisfitSource:
    """From (groups, items, items). Chance alone gives a squared residual of up to 1 / n, which is taken off, so
    that a group is not named for being small."""
    known = np.isfinite(residual_correlations) & ~np.eye(len(items), dtype=bool)
    n = np.array(sizes, dtype=float)
    squares = np.where(known, residual_correlations, 0) ** 2
    by_group = squares.sum(axis=(1, 2)) / known.sum(axis=(1, 2))
    beyond_chance = by_group - 1 / n
    # The median of the others, or what chance gives this group if that is more.
    typical = [np.inf]
    if len(n) > 1:
        typical = [max(np.median(np.delete(beyond_chance, g)), 1 / n[g]) for g in range(len(n))]
    groups = [g for g in np.argsort(-beyond_chance).tolist() if beyond_chance[g] > STANDS_OUT * typical[g]]
    weights = (n * np.isin(range(len(n)), groups) if groups else n)[:, None, None]
    by_item = (weights * squares).sum(axis=(0, 2)) / np.maximum((weights * known).sum(axis=(0, 2)), 1)
    worst = [j for j in np.argsort(-by_item).tolist() if by_item[j] > STANDS_OUT * np.median(by_item)]
    return MisfitSource(groups=tuple(groups), items=tuple(items[j] for j in worst[:MOST_NAMED]))
