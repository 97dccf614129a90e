"""The CFA's results as blocks."""

from collections.abc import Iterator

import numpy as np

from samescale.analysis import Cfa
from samescale.editing import search_remedy
from samescale.estimation.gaps import TRAIT
from samescale.methods.cfa.records import CfaResults
from samescale.model.parameters import Kind
from samescale.report.document import Block, Figure, Heading, Paragraph
from samescale.report.figures.curves import curve_figure, notable_items
from samescale.report.figures.sizes import dot_figure
from samescale.report.names import Names
from samescale.report.sections.cfa import details, fit, paper, prose, solution
from samescale.report.sections.cfa.board import cfa_board, item_panel, second_order_board
from samescale.report.sections.cfa.r_code import lavaan_code
from samescale.report.sections.method_section import MethodSection
from samescale.report.sections.shared_tables import (
    bias_blocks,
    departure_table,
    latent_table,
    search_table,
)


def cfa_blocks(names: Names) -> Iterator[Block]:
    results = names.results
    if not (cfa := results.cfa):
        return
    groups, design = list(names.groups.values()), results.sample.design
    evidence, final = results.evidence_by(Cfa), cfa.final_model
    yield fit.fit_table(cfa, names)
    yield fit.further_fit_table(cfa)
    yield from details.fit_tables(cfa, names)
    yield Heading("The board")
    if cfa.searched:
        yield Paragraph("The automatic search decided which parameters are free.")
    else:
        yield Paragraph("The automatic search is off: only your choices apply.", action=search_remedy(Cfa))
    yield cfa_board(cfa, names)
    if cfa.second_order:
        yield second_order_board(cfa, names)
    if search := [*cfa.search, *(cfa.second_order.search if cfa.second_order else ())]:
        yield search_table("The CFA's search", search, "Score χ²", names)
    yield from details.score_test_tables(cfa, names)
    if not final.admissible:
        yield Paragraph(
            f"The final model cannot be trusted: {'; '.join(final.problems[:3])}. Its estimates serve only to "
            "find the cause.",
            "bad",
        )
    elif cfa.has_means:
        yield Heading("Differences and bias")
        yield latent_table("Latent means and variances by CFA", evidence, names)
        yield from details.latent_tests(cfa, names)
        yield from bias_blocks([found for found in evidence if not found.is_second_order], "by CFA", names)
        cells = [(found.factor, row) for found in evidence if found.is_second_order for row in found.departures]
        yield departure_table("Departures of the first-order factors, in their SDs", cells, names, detail=True)
        panels = [
            item_panel(cfa, design.items[index], names) for index in notable_items(design.items, cfa.flagged)
        ]
        note = (
            "Lines that run apart in parallel show uniform bias; lines that cross or fan out, non-uniform "
            "bias. A tied item's lines coincide."
        )
        yield curve_figure("Items on their factor, by CFA", TRAIT, panels, groups, note, detail=not cfa.flagged)
        yield _effect_sizes(cfa, names)
    yield Heading("Estimates")
    yield solution.diagram(cfa, names)
    yield solution.loading_table(cfa, names)
    yield solution.correlation_table(cfa, names)
    yield solution.stability_table(cfa)
    yield from details.estimate_tables(cfa, names)


def _effect_sizes(cfa: CfaResults, names: Names) -> Figure:
    """Wicherts and Dolan's Figure 3, for the group that differs most."""
    results = names.results
    description, design = results.description, results.sample.design
    effects = (description.means - description.means[0]) / description.pooled_sds
    g = int(np.nansum(np.abs(effects), axis=1)[1:].argmax()) + 1
    loadings = solution.standardised(solution.shown_model(cfa), Kind.LOADING)
    scaled = np.zeros(len(design.items))
    for factor, members in zip(design.factors, design.members):
        own = np.array(
            [
                loadings.get((factor, design.items[item]), {}).get(results.sample.groups[0], np.nan)
                for item in members
            ]
        )
        top = np.nan_to_num(np.abs(own) + 0 * effects[g, members]).argmax()
        scaled[[*members]] = own / own[top] * effects[g, members[top]]
    note = (
        "Within each factor, the loadings are rescaled so that the largest equals its item's effect size. If "
        "only the factor differs, the two marks of every item lie close together."
    )
    series = {"Observed effect size": effects[g], "Rescaled loading": scaled}
    x_label = (
        f"{names.groups[results.sample.groups[g]]} minus {names.groups[results.sample.groups[0]]} (Cohen's d)"
    )
    return dot_figure(
        "Observed effect sizes beside the loadings",
        list(names.items.values()),
        series,
        x_label,
        note,
        detail=True,
    )


SECTION: MethodSection = MethodSection(
    name="cfa",
    title="Confirmatory factor analysis",
    tab="CFA",
    blocks=cfa_blocks,
    method_text=prose.method_text,
    results=paper.results_blocks,
    r_code=lavaan_code,
)
