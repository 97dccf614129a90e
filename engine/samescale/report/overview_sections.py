"""The summary, the data, the items, CFA beside IRT, and the appendix, as blocks."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from samescale import __version__
from samescale.data.cells import spell
from samescale.messages import counted
from samescale.report.document import Block, Cell, Column, Heading, Mark, Notices, Paragraph, Table
from samescale.report.glossary import labels, statistic, statistics
from samescale.report.names import Names
from samescale.report.shared_tables import LONG, triangle_table, unit_header
from samescale.report.size_figures import distribution_figure, dot_figure, summary_figure

MOST_PANELS = 20
MOST_SENTENCES = 4


def summary_blocks(names: Names) -> Iterator[Block]:
    results = names.results
    summary, noun = results.summary, results.sample.noun
    yield Paragraph(names.shorten(summary.headline), summary.tone)
    if figure := summary_figure(names):
        yield figure
    for question, sentences in (
        (f"Can these {noun}s be compared?", [" ".join(summary.comparable)]),
        ("Which items behave differently, and by how much?", summary.items),
        ("What is the difference once bias is accounted for?", summary.difference),
    ):
        yield Heading(question)
        yield from (Paragraph(names.shorten(sentence)) for sentence in sentences)


def notice_blocks(names: Names) -> Iterator[Block]:
    if notices := tuple(
        replace(n, message=names.shorten(n.message, only_long=True)) for n in names.results.notices
    ):
        yield Heading("Notices")
        yield Notices(notices)


def data_blocks(names: Names) -> Iterator[Block]:
    results = names.results
    sample, detected = results.sample, results.table.detected
    source = f"the file {results.source_name}" if results.source_name else "a data frame"
    source += f", sheet {detected.sheet}" if detected.sheet else ""
    if sample.summaries:
        yield Paragraph(f"Summary statistics were read from {source}.")
    else:
        used = len(sample.rows[0]) if sample.over_time else sum(sample.sizes)
        yield Paragraph(
            f"{counted(results.table.n_rows, 'row')} were read from {source}, and {used:,} of them were "
            "analysed."
        )
    gaps = 100 * (1 - results.description.n.mean(axis=1) / sample.sizes)
    rows: list[list[Cell]] = [
        [name + " (reference)" * (not g), n, float(gaps[g])]
        for g, (name, n) in enumerate(zip(sample.groups, sample.sizes))
    ]
    yield Table(
        f"{unit_header(names)}s",
        [Column(unit_header(names)), statistic("n"), statistic("%", "% of answers missing")],
        rows,
    )
    yield from notice_blocks(names)

    merged: dict[tuple[str, str, str], dict[str, int]] = {}
    for r in sample.recodings:
        outcome = (
            r.original.partition(" to ")[2] + " to " + r.original.partition(" to ")[0]
            if r.reason == "reversed"
            else spell(r.value) or "missing"
        )
        merged.setdefault((r.original, outcome, r.reason), {})[r.item] = r.count
    rows = [
        [
            *key,
            ", ".join(f"{names.shorten(item, only_long=True)} ({n:,})" for item, n in counts.items())
            if len(counts) < 7
            else counted(len(counts), "item"),
            sum(counts.values()),
        ]
        for key, counts in merged.items()
    ]
    yield Table("Recoded cells", [*labels("In the file", "Read as", "Why", "Items"), statistic("Cells")], rows)
    if sample.over_time:
        matched = {row[0]: row for row in zip(*results.analysis.model.occasions.values())}
        yield Table(
            "Columns at each occasion",
            labels("Item", *sample.groups),
            [[short, *matched[item]] for item, short in names.items.items()],
        )
    else:
        rows = [
            [short, sample.labels.get(item, item)]
            for item, short in names.items.items()
            if short != item or item in sample.labels
        ]
        yield Table("Full names of the items", labels("Item", "Full name or question"), rows)


def item_blocks(names: Names) -> Iterator[Block]:
    results = names.results
    sample, description, unit = results.sample, results.description, unit_header(names)
    items, groups = list(names.items.values()), sample.groups
    figures = np.stack([description.n, description.means, description.sds], axis=2)
    if len(groups) <= 3:
        columns = [
            Column("Item"),
            *(
                statistic(name, f"{group} {name}")
                for group in names.groups.values()
                for name in ("n", "Mean", "SD")
            ),
        ]
        rows: list[list[Cell]] = [[item, *figures[:, j].ravel().tolist()] for j, item in enumerate(items)]
    else:
        columns = [*labels("Item", unit), *statistics("n", "Mean", "SD")]
        rows = [
            [item, group, *figures[g, j].tolist()]
            for j, item in enumerate(items)
            for g, group in enumerate(groups)
        ]
    yield Table(
        "Item means and standard deviations",
        columns,
        rows,
        "After any reversing.",
        detail=len(groups) > 3 and len(rows) > LONG,
    )
    omega = {(row.factor, row.group): row.omega for row in (results.cfa.reliability if results.cfa else ())}
    rows = [
        [factor, group, alpha, omega.get((factor, group), np.nan)]
        for factor, members in zip(sample.design.factors, sample.design.members)
        for group, alpha in zip(groups, description.alpha(members).tolist())
    ]
    note, columns = (
        "α is from all pairs of answers",
        [*labels("Factor", unit), *statistics("α", "ω")[: 1 + bool(results.cfa)]],
    )
    if results.cfa:
        note += "; ω is from the final CFA model" + ", for the latent responses" * (
            results.cfa.estimator == "WLSMV"
        )
    yield Table(
        "Reliability", columns, [row[: len(columns)] for row in rows], f"{note}.", detail=len(rows) > LONG
    )
    for start in range(0, len(description.distributions), MOST_PANELS):
        shown = range(start, min(start + MOST_PANELS, len(items)))
        yield distribution_figure(
            names,
            shown,
            "Response distributions"
            + (f", items {start + 1} to {shown[-1] + 1}" if len(items) > MOST_PANELS else ""),
        )
    values = sorted({value for own, _ in description.distributions for value in own.tolist()})
    rows = [
        [item, group, *map(dict(zip(own.tolist(), (100 * row).tolist())).get, values)]
        for item, (own, shares) in zip(items, description.distributions)
        for group, row in zip(groups, shares)
    ]
    yield Table(
        "Percent of answers in each category",
        [*labels("Item", unit), *(statistic("%", spell(v)) for v in values)],
        rows,
        detail=True,
    )
    yield triangle_table("Item correlations", description.correlations, "r", names)


def comparison_blocks(names: Names) -> Iterator[Block]:
    results, many = names.results, len(names.groups) > 2
    compared, cfa = results.comparison, results.cfa
    if not (compared and cfa):
        return
    differing = [row for row in compared if not row.agree]
    yield Paragraph(f"The two methods agree on {len(compared) - len(differing)} of {len(compared)} items.")
    rows: list[list[Cell]] = [
        [
            names.items[r.item],
            r.cfa,
            r.irt,
            *[r.group * (r.cfa != "invariant" or r.irt != "invariant")] * many,
            r.cfa_points,
            r.irt_points,
        ]
        for r in compared
    ]
    columns = [
        *labels("Item", "CFA finds", "IRT finds", *["Group"] * many),
        statistic("Bias", "Bias by CFA"),
        statistic("Bias", "Bias by IRT"),
    ]
    marks: dict[tuple[int, int], Mark] = {(row, 0): "doubtful" for row, r in enumerate(compared) if not r.agree}
    yield Table(
        "Each item by both methods",
        columns,
        rows,
        "Bias is in score points" + ", for the group where it is largest" * many + ".",
        marks=marks,
    )
    yield from (
        Paragraph(names.shorten(str(row.explanation)), detail=n >= 2 * MOST_SENTENCES)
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
        "Tied items are at or near 0.",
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
        for irt in scale.model("partial").latent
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
    graded = {(row.item, row.group): row for scale in results.scales for row in scale.model("partial").items}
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


def appendix_blocks(names: Names) -> Iterator[Block]:
    results = names.results
    analysis = results.analysis.with_data(file=results.source_name or "")  # the folder may name a person
    withheld = (
        ""
        if analysis.report.persons or not analysis.data.edits
        else f"# {counted(len(analysis.data.edits), 'cell edit')} withheld as person-level data.\n"
    )
    checksum = f" The SHA-256 checksum of {results.source_name} is:" if results.checksum else ""
    yield Paragraph(f"Made with SameScale {__version__}.{checksum}")
    if results.checksum:
        yield Paragraph(results.checksum, "code")
    yield Paragraph("This analysis file reproduces the report:")
    yield Paragraph(
        withheld + (analysis.with_data(edits=()) if withheld else analysis).to_toml().strip(), "code"
    )
