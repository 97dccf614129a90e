"""IRT's results as blocks."""

from collections.abc import Iterator

import numpy as np

from samescale.analysis import Irt
from samescale.arrays import exists
from samescale.editing import search_remedy
from samescale.estimation.gaps import TRAIT
from samescale.methods.evidence import Evidence
from samescale.methods.irt.records import Scale, TestScheme
from samescale.report.document import Block, Column, Entry, Heading, Paragraph, Table
from samescale.report.figures.curves import Panel, curve_figure, departing, notable_items
from samescale.report.glossary import labels, statistic, statistics
from samescale.report.names import Names
from samescale.report.sections.irt import prose
from samescale.report.sections.irt.board import irt_board, item_title, not_made_note
from samescale.report.sections.irt.parameters import parameter_table
from samescale.report.sections.irt.r_code import mirt_code
from samescale.report.sections.method_section import MethodSection
from samescale.report.sections.shared_tables import (
    bias_blocks,
    latent_table,
    no_p_note,
    search_table,
    test_cells,
)

SCHEMES = {
    TestScheme.ALL_OTHERS: "all-others: the item freed from the invariant model",
    TestScheme.ANCHORED: "anchored: the item tied in the partial model",
    TestScheme.ONE_AT_A_TIME: "one-at-a-time: the item as the only anchor, which cannot detect a uniform shift",
}


def irt_blocks(names: Names) -> Iterator[Block]:
    for scale, evidence in zip(names.results.scales, names.results.evidence_by(Irt)):
        yield from _scale_blocks(scale, evidence, names)


def _scale_blocks(scale: Scale, evidence: Evidence, names: Names) -> Iterator[Block]:
    of, groups, partial = f"of {scale.name}", list(names.groups.values()), scale.partial
    if len(names.results.scales) > 1:
        yield Heading(scale.name)
    if scale.searched:
        yield Paragraph("The anchors were found by the automatic search.")
    else:
        yield Paragraph("The anchors are your choice.", action=search_remedy(Irt))
    yield irt_board(scale, names)
    yield from _model_tables(scale)
    if scale.search:
        yield search_table(f"The anchor search {of}", scale.search, "χ²", names)
    yield from _test_tables(scale, names)
    if not partial.admissible:
        yield Paragraph(
            f"The partial model cannot be trusted: {partial.problems[0]}. Its estimates serve only to find "
            "the cause.",
            "bad",
        )
        yield parameter_table(partial, scale, names, detail=False)
        return
    yield latent_table(f"Latent means and variances {of} by IRT", [evidence], names)
    yield from bias_blocks([evidence], f"{of} by IRT", names)
    yield parameter_table(partial, scale, names, detail=False)
    curves, shown = scale.curves, notable_items(scale.items, scale.flagged)
    titles = [item_title(scale, index, names) for index in shown]
    for title, y_label, arrays, note, detail in (
        (
            "Expected item scores",
            "Expected score",
            curves.expected.swapaxes(0, 1),
            "An anchor's curves coincide.",
            False,
        ),
        (
            "Boundary curves",
            "P(above the boundary)",
            curves.boundaries,
            "One curve for each threshold of an item.",
            True,
        ),
        (
            "Category curves",
            "P(category)",
            curves.categories,
            "One curve for each answer category, lowest on the left.",
            True,
        ),
    ):
        panels = [
            Panel(name, arrays[j], y_label, departing=departing(scale.departures, scale.items[j], names))
            for name, j in zip(titles, shown)
        ]
        yield curve_figure(f"{title} {of}", TRAIT, panels, groups, note, detail)
    panels = [
        Panel("Sum score", np.nansum(curves.expected, axis=1), "Expected score"),
        Panel("Information", np.nansum(curves.information, axis=1), "Information"),
        Panel("Latent distribution", curves.densities, "Density"),
    ]
    yield curve_figure(
        f"The scale {scale.name} as a whole",
        TRAIT,
        panels,
        groups,
        "The higher the information, the more precise the scores at that level.",
    )
    yield from _fit_tables(scale, names)
    for model in scale.baseline, scale.invariant:
        yield parameter_table(model, scale, names, detail=True)


def _model_tables(scale: Scale) -> Iterator[Table]:
    names = [model.name.capitalize() + ("" if model.admissible else " †") for model in scale.models]
    rows: list[list[Entry]] = [
        [name, m.loglik, m.n_parameters, *test_cells(m.change), m.aic, m.bic]
        for name, m in zip(names, scale.models)
    ]
    columns = [Column("Model"), *statistics("Log-likelihood", "Parameters", "G²", "df", "p", "AIC", "BIC")]
    note = (
        f"N = {scale.n:,}. The baseline ties nothing, the invariant model every item, the partial model the "
        "anchors. G² is against the baseline."
    )
    if scale.survey:
        note += (
            " It is scaled for the survey design, and so is not twice the difference of the log-likelihoods. "
            "AIC and BIC assume a simple sample, and are left out."
        )
    note += no_p_note(model.change for model in scale.models)
    if not all(model.admissible for model in scale.models):
        note += " † Not converged or not identified: no verdict rests on it."
    table = Table(f"Graded response models of {scale.name}", columns, rows, note)
    title = f"Overall fit of the graded response models of {scale.name}"
    if scale.survey:
        yield table.without_empty_columns()
        rows = [[name, m.srmsr] for name, m in zip(names, scale.models) if exists(m.srmsr)]
        note = (
            "From the rows without gaps. C2 and its indices, item fit and local dependence assume a simple "
            "sample, and are left out."
        )
        yield Table(title, [Column("Model"), statistic("SRMSR")], rows, note)
        return
    yield table
    rows = [
        [name, m.c2, m.c2_df, m.c2_p, m.cfi, m.tli, m.rmsea, m.rmsea_low, m.rmsea_high, m.srmsr]
        for name, m in zip(names, scale.models)
        if m.c2_n
    ]
    limits = statistic("Low", style="index"), statistic("High", style="index")
    columns = [
        Column("Model"),
        *statistics("C2", "df", "p", "CFI", "TLI", "RMSEA"),
        *limits,
        statistic("SRMSR"),
    ]
    note = (
        f"From the {max(m.c2_n for m in scale.models):,} rows without gaps. CI: RMSEA's 90% confidence "
        "interval."
    )
    yield Table(title, columns, rows, note)


def _test_tables(scale: Scale, names: Names) -> Iterator[Table]:
    rows: list[list[Entry]] = [
        [t.scheme, names.items[t.item], t.g2, t.df, t.p, t.p_adjusted] for t in scale.tests
    ]
    note = "; ".join(SCHEMES[scheme] for scheme in dict.fromkeys(test.scheme for test in scale.tests))
    columns = [*labels("Scheme", "Item"), *statistics("G²", "df", "p", "Holm p")]
    yield Table(
        f"Likelihood-ratio tests of the items of {scale.name}",
        columns,
        rows,
        f"Schemes are {note}." + (" G² is scaled for the survey design." if scale.survey else ""),
        detail=True,
    )
    rows = [
        [names.items[c.item], *test_cells(c.slope), *test_cells(c.thresholds)] for c in scale.board if c.slope
    ]
    columns = [
        Column("Item"),
        statistic("G²", "Slope G²"),
        *statistics("df", "p"),
        statistic("G²", "Thresholds G²"),
        *statistics("df", "p"),
    ]
    yield Table(
        f"What differs in the flagged items of {scale.name}",
        columns,
        rows,
        "The thresholds are tested given an equal slope.",
        detail=True,
    )
    rows = [[t.model.capitalize(), names.items[t.item], t.score, t.df, t.p] for t in scale.score_tests]
    columns = [*labels("Model", "Item"), *statistics("Score χ²", "df", "p")]
    yield Table(
        f"Score tests of the tied items of {scale.name}",
        columns,
        rows,
        f"IRT's modification indices, each set from one fit.{not_made_note(scale)}",
        detail=True,
    )


def _fit_tables(scale: Scale, names: Names) -> Iterator[Table]:
    rows: list[list[Entry]] = [
        [names.items[f.item], f.s_x2, f.df, f.p, f.p_adjusted, f.rmsea] for f in scale.item_fit
    ]
    columns = [Column("Item"), *statistics("S-X²", "df", "p", "Holm p", "RMSEA")]
    yield Table(
        f"Item fit in {scale.name}",
        columns,
        rows,
        "In the partial model, summed over the groups' rows without gaps.",
        detail=True,
    )
    rows = [
        [names.items[d.item], names.items[d.other], d.residual_correlation, d.x2, d.df, d.p]
        for d in scale.dependence
    ]
    columns = [*labels("Item", "With"), *statistics("Residual r", "LD X²", "df", "p")]
    yield Table(
        f"Local dependence in {scale.name}",
        columns,
        rows,
        "The pairs with the largest residual correlations in the partial model.",
        detail=True,
    )


SECTION: MethodSection = MethodSection(
    name="irt",
    title="Item response theory",
    tab="IRT",
    blocks=irt_blocks,
    method_text=prose.method_text,
    results=prose.results_blocks,
    r_code=mirt_code,
)
