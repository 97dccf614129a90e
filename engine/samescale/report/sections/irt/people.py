"""Person fit and the people who misfit, as blocks."""

from collections.abc import Iterator, Sequence

import numpy as np

from samescale.methods.irt.person_fit import CUTOFF
from samescale.methods.irt.records import Scale
from samescale.report.document import Block, Entry, Table
from samescale.report.figures.sizes import person_fit_figure
from samescale.report.glossary import labels, statistic, statistics
from samescale.report.names import Names
from samescale.report.sections.method_section import MethodSection

MOST_MISFITS = 1000


def people_blocks(names: Names) -> Iterator[Block]:
    for scale in names.results.scales:
        yield from _scale_blocks(scale, names)


def _scale_blocks(scale: Scale, names: Names) -> Iterator[Block]:
    many = len(names.groups) > 4
    rows: list[list[Entry]] = [
        [model.name.capitalize(), f.group, f.n, f.mean, f.sd, f.rejected, f.percent, f.flagged, f.reliability]
        for model in scale.models
        for f in model.person_fit
    ]
    columns = [
        *labels("Model", "Group"),
        statistic("n"),
        statistic("Zl", "Mean Zl"),
        statistic("SD", "SD of Zl"),
        statistic("Rejected"),
    ]
    columns += [statistic("%", "% rejected"), *statistics("Flagged", "Reliability")]
    note = (
        "Rejected: Zl below −1.645, as in Reise et al. (1993); Zl is conservative. Flagged: the same by the "
        "corrected statistic (Sinharay, 2016), which flags about 5% by chance."
    )
    if scale.survey and scale.survey.has_weights:
        note += " All figures but the counts are weighted."
    yield Table(f"Person fit and reliability in {scale.name}", columns, rows, note, detail=many)
    if len(scale.persons.row):
        yield person_fit_figure(scale, f"Person fit in {scale.name}", CUTOFF, names)
        yield _misfits(scale, names)


def _misfits(scale: Scale, names: Names) -> Table:
    results, persons = names.results, scale.persons
    sample = results.sample
    worst = np.argsort(persons.zl_corrected, kind="stable")[: min(int(persons.flagged.sum()), MOST_MISFITS)]
    members = [sample.design.items.index(item) for item in scale.items]
    identifiers = [results.identifier] if results.identifier else []
    in_file, groups, answers = (
        persons.row[worst] - 1,
        persons.group[worst],
        np.empty((len(worst), len(members))),
    )
    for g in np.unique(groups):
        answers[groups == g] = sample.responses[g][np.searchsorted(sample.rows[g], in_file[groups == g])][
            :, members
        ]
    figures = [own[worst] for own in (persons.theta, persons.se, persons.zl, persons.zl_corrected)]
    rows: list[Sequence[Entry]] = [
        [row + 1, *(column.text(row) for column in identifiers), sample.groups[g], *numbers]
        for row, g, numbers in zip(
            in_file.tolist(), groups.tolist(), np.column_stack([*figures, answers]).tolist()
        )
    ]
    columns = [
        statistic("Row"),
        *labels(*(column.name for column in identifiers), "Group"),
        statistic("θ"),
        statistic("SE", style="number"),
    ]
    columns += [
        *statistics("Zl", "Corrected Zl"),
        *(statistic("Answer", names.items[item]) for item in scale.items),
    ]
    note = (
        f"The {len(rows):,} least likely response patterns of the {int(persons.flagged.sum()):,} flagged. The "
        "Excel export has everyone's scores."
    )
    return Table(f"People who misfit in {scale.name}", columns, rows, note, personal=True)


SECTION: MethodSection = MethodSection(name="people", title="People", tab="People", blocks=people_blocks)
