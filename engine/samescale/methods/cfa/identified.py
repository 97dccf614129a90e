"""The check that the configural model is identified at all, and what would mend it if it is not."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from samescale.arrays import Array
from samescale.data.design import Design
from samescale.data.sample import Sample
from samescale.editing import set_uncorrelated, uncovary
from samescale.messages import InputError, UnsuitableData, listing, quoted
from samescale.methods.cfa.layout import Layout
from samescale.model.identification import identify
from samescale.model.parameters import Kind, Place
from samescale.model.table import ParameterTable
from samescale.remedies import Change

START = "The model is not identified: the data cannot"


def check_identified(layout: Layout, configural: ParameterTable) -> None:
    """The parameters of each unit must move the covariances in independent directions at a generic point."""
    unit = layout.unit
    values = np.random.default_rng(0).uniform(0.4, 0.9, (1, unit.size))
    all_u, all_v, _ = (part[0] for part in unit.derivatives(unit.matrices(values)))
    with_all_items = replace(configural, observed=np.ones_like(configural.observed))
    moving = (identify(with_all_items).estimated & all_u.any(axis=0)) | unit.of_kind(Kind.RESIDUAL)
    for columns in map(np.flatnonzero, {row.tobytes(): row for row in moving}.values()):
        u, v = all_u[:, columns], all_v[:, columns]
        eigenvalues, vectors = np.linalg.eigh((u.T @ u) * (v.T @ v) + (u.T @ v) * (v.T @ u))
        loose = np.abs(vectors[:, eigenvalues < 1e-12 * eigenvalues[-1]]).sum(axis=1) > 1e-4
        if loose.any():
            raise _fault(layout.design, [unit.places[column] for column in columns[loose]])


def check_answered_together(layout: Layout, configural: ParameterTable, covered: Array, sample: Sample) -> None:
    """The covariance of two factors is in no likelihood unless somebody answered an item of each. One item on
    two occasions does not count, since its residuals covary freely. `covered` is (blocks, items, items)."""
    block, names = layout.block, layout.design.latents
    measures = (block.matrices(np.ones((1, block.size))).total_loadings[0] != 0).astype(float)
    item = np.arange(block.n_items) % layout.unit.n_items
    is_lagged = (item[:, None] == item) & ~np.eye(block.n_items, dtype=bool)
    n_pairs = measures.T @ (covered & ~is_lagged) @ measures
    span = block.span[Kind.COVARIANCE]
    is_lost = layout.ties(identify(configural)).free[:, span] & (n_pairs[:, *block.cells(span)] == 0)
    if not is_lost.any():
        return
    b, position = np.argwhere(is_lost)[0].tolist()
    (early, first), (late, second) = (divmod(int(own[position]), len(names)) for own in block.cells(span))
    units = sample.groups[b * layout.n_occasions :]
    if early != late:
        raise UnsuitableData(
            f'Too few people answered both "{names[first]}" {sample.where(units[early])} and "{names[second]}" '
            f"{sample.where(units[late])}, so the CFA cannot estimate how the two covary. Compare only "
            "occasions of which every two share people, or treat those with different people as groups.",
            "model.occasions or data.groups",
        )
    fault = UnsuitableData(
        f'Too few people answered items of both "{names[first]}" and "{names[second]}" '
        f"{sample.where(units[early])}, so the CFA cannot estimate how the two covary. Analyse each factor on "
        "its own.",
        "model.factors",
    )
    if layout.n_occasions > 1:
        raise fault
    raise fault.owing_to(
        [group for group, own in zip(sample.groups, is_lost) if own.any()],
        "two of its factors were never answered together",
    )


def _fault(design: Design, places: Sequence[Place]) -> InputError:
    """`places` are the parameters that can move together and leave the fit as it is."""
    loose = list(dict.fromkeys(place.column for place in places if place.kind is Kind.LOADING))
    factors, items = quoted(design.factors[factor] for factor in loose), design.items
    if pairs := [(items[p.row], items[p.column]) for p in places if p.kind is Kind.RESIDUAL_COVARIANCE]:
        return InputError(
            f"{START} tell the residual covariance of {listing(' and '.join(pair) for pair in pairs)} from the "
            f"loadings of {factors}. A factor needs three items whose residuals do not covary (two, beside "
            "other factors). Remove it, or add items.",
            "model.residual_covariances or model.factors",
            Change(f"Remove {' with '.join(pairs[-1])}", partial(uncovary, items=pairs[-1])),
        )
    for general in design.covarying:
        members = set(design.members[general]) if general < len(design.factors) else set()
        within = [
            design.factors[k] for k in loose if set(design.members[k]) < members and k in design.covarying
        ]
        if within:
            return InputError(
                f'{START} tell "{design.factors[general]}" from {quoted(within)}, which share its items and '
                "covary with it. In a bifactor model, the factors do not covary.",
                "model.uncorrelated",
                Change("Make the factors uncorrelated", partial(set_uncorrelated, uncorrelated=True)),
            )
    if short := [design.factors[k] for k in loose if k in design.uncorrelated and len(design.members[k]) < 3]:
        return InputError(
            f"{START} determine the loadings of {quoted(short)}. A factor that covaries with no other needs "
            "three items. Add an item, or put a residual covariance of the two in its place.",
            "model.factors",
        )
    higher = dict.fromkeys(design.latents[p.column] for p in places if p.kind is Kind.HIGHER_LOADING)
    if higher and not loose:
        return InputError(
            f"{START} determine the loadings on {quoted(higher)}. A second-order factor needs three factors "
            "under it, or two if it covaries with another factor. Add one, or remove the second-order factor: "
            "two factors under it say no more than their correlation.",
            "model.second_order",
        )
    if any(map(design.overlaps, loose)):
        return InputError(
            f"{START} tell {factors} apart. A general factor needs three specific factors, or items that load "
            "on it alone. Remove one specific factor, and leave its items in the general one.",
            "model.factors",
        )
    return InputError(
        (
            f"{START} determine the loadings of {factors}. A factor needs three items of its own (two, beside "
            "other factors). Add items, or remove cross-loadings."
        ),
        "model.factors",
    )
