"""CFA beside IRT, as blocks."""

from collections.abc import Iterator

import numpy as np

from samescale.findings.agreement import APART
from samescale.report.document import Block, Entry, Mark, Paragraph, Table
from samescale.report.figures.sizes import dot_figure
from samescale.report.glossary import labels, statistic
from samescale.report.names import Names
from samescale.report.sections.method_section import MethodSection
from samescale.report.sections.shared_tables import LONG

MOST_SENTENCES = 8


def comparison_blocks(names: Names) -> Iterator[Block]:
    results = names.results
    compared, cfa = results.comparison, results.cfa
    if not (compared and cfa):
        return
    differing = [row for row in compared if not row.agree]
    yield Paragraph(
        f"The two methods agree on {len(compared) - len(differing)} of {len(compared)} items: on whether "
        f"each is biased, and on its size to within {APART} SD."
    )
    yield from (Paragraph(names.shorten(text)) for text in results.summary.cautions)
    rows: list[list[Entry]] = [
        [names.items[r.item], r.cfa, r.irt, r.group, r.cfa_points, r.irt_points] for r in compared
    ]
    columns = [
        *labels("Item", "CFA finds", "IRT finds", "Group"),
        statistic("Bias", "Bias by CFA"),
        statistic("Bias", "Bias by IRT"),
    ]
    marks: dict[tuple[int, int], Mark] = {(row, 0): "doubtful" for row, r in enumerate(compared) if not r.agree}
    yield Table(
        "Each item by both methods",
        columns,
        rows,
        (
            "Bias is in score points against the rest, for the group where the methods differ or else where it "
            "is largest. For an item that a model holds equal, it is what freeing the item would show. Marked "
            "rows disagree."
        ),
        marks=marks,
    )
    yield from (
        Paragraph(names.shorten(str(row.explanation)), detail=n >= MOST_SENTENCES)
        for n, row in enumerate(differing)
    )
    series = {
        "CFA": np.array([r.cfa_points for r in compared]),
        "IRT": np.array([r.irt_points for r in compared]),
    }
    yield dot_figure(
        "Bias by both methods",
        [names.items[r.item] for r in compared],
        series,
        "Bias (points)",
        "",
        detail=True,
    )
    by_cfa = {(row.factor, row.group): row for row in cfa.latent}
    rows = [
        [
            irt.factor,
            irt.group,
            *(
                figure
                for r in (by_cfa[irt.factor, irt.group], irt)
                for figure in (r.mean, r.mean_se, r.variance)
            ),
        ]
        for scale in results.scales
        if any(row.factor == scale.name for row in compared)
        for irt in scale.partial.latent
    ]
    columns = labels("Factor", "Group")
    for method in "CFA", "IRT":
        columns += [
            statistic("Latent mean", f"Mean by {method}"),
            statistic("SE", style="number"),
            statistic("Variance", f"Variance by {method}"),
        ]
    yield Table(
        "Latent differences by both methods",
        columns,
        rows,
        "The reference group has mean 0 and variance 1.",
        detail=len(rows) > LONG,
    )
    graded = {(row.item, row.group): row for scale in results.scales for row in scale.partial.items}
    rows = []
    for row in cfa.converted:
        other = graded.get((row.item, row.group))
        if other and (row.group == results.sample.groups[0] or row.item in cfa.flagged or not other.tied):
            rows += [
                [names.items[row.item], row.group, method, own.a, *own.b]
                for method, own in (("CFA", row), ("IRT", other))
            ]
    width = max(map(len, rows), default=4)
    columns = [
        *labels("Item", "Group", "Method"),
        statistic("a"),
        *(statistic("b", f"b{k + 1}") for k in range(width - 4)),
    ]
    note = (
        "The ordinal CFA's loading and thresholds in the IRT metric: a = 1.702 × loading / residual SD; b = "
        "(threshold − intercept) / loading."
    )
    yield Table(
        "Item parameters by both methods",
        columns,
        [[*row, *[None] * (width - len(row))] for row in rows],
        note,
        detail=len(rows) > LONG,
    )


SECTION: MethodSection = MethodSection(
    name="comparison", title="CFA and IRT", tab="CFA and IRT", blocks=comparison_blocks
)
