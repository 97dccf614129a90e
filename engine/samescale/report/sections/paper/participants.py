"""Method: who was analysed, on which items, and what was done to their answers."""

from collections.abc import Iterator, Sequence

import numpy as np

from samescale.analysis import Filter
from samescale.data.coding.entries import Reason
from samescale.data.files.cells import spell
from samescale.data.groups import group_columns
from samescale.data.levels import column_to_cut
from samescale.data.odd_groups import with_reasons
from samescale.data.privacy import RARE
from samescale.messages import listing, sentences
from samescale.report.document import Block, Column, Entry, Heading, Paragraph, Table, cite
from samescale.report.glossary import statistic
from samescale.report.names import Names
from samescale.report.sections.items import reliability_rows
from samescale.report.sections.prose import MOST_LISTED, count_word, spelled
from samescale.report.sections.shared_tables import unit_header

MOST_FACTORS = 10  # that get a column of reliabilities
_EXCLUSIONS = {
    "rows-filtered": "that did not meet the inclusion criteria",
    "rows-without-group": "with no {noun}",
    "rows-without-weight": "with no weight",
    "rows-of-zero-weight": "with a weight of 0",
    "rows-without-cluster": "with no cluster or stratum",
    "rows-without-id": "with no ID",
    "rows-repeated": "that repeated a respondent",
    "groups-left-out": "from {plural} that were too small or not of interest",
    "groups-set-aside": "from {plural} in which the model could not be estimated",
    "rows-without-answers": "with no answer to any item",
}


def participant_blocks(names: Names) -> Iterator[Block]:
    table = _sample_table(names)
    yield Heading("Sample and measures", minor=True)
    yield Paragraph(sentences([*_sample(names, table), *_exclusions(names)]))
    yield Paragraph(
        sentences([*_measures(names), *_origin(names), *_scoring(names), _missing(names), _reliability(names)])
    )
    yield table


def _sample(names: Names, table: Table) -> Iterator[str]:
    sample, data = names.results.sample, names.results.analysis.data
    sizes = dict(zip(sample.groups, sample.sizes))
    units = f"{count_word(len(sizes))} {sample.terms.plural}"
    subject = f"The sample comprised {sample.n_people:,} respondents"
    if sample.summaries:
        subject = f"The analysis used the summary statistics of {sample.n_people:,} respondents"
    least, most = min(sizes.values()), max(sizes.values())
    each = listing(f"{sizes[group]:,} {sample.where(group)}" for group in sample.in_order)
    if sample.arms:
        in_arms = listing(f"{len(rows):,} in {arm}" for arm, rows in zip(sample.arms, sample.block_rows))
        is_complete = sum(sizes.values()) == sample.n_people * sample.n_occasions
        yield (
            f"{subject} ({in_arms}), {'all measured on' if is_complete else 'measured on up to'} "
            f"{count_word(sample.n_occasions)} occasions ({listing(sample.occasions)}; {cite(table)})."
        )
    elif sample.is_undivided:
        yield f"{subject} ({cite(table)})."
    elif sample.n_occasions > 1 and least == sample.n_people:
        occasions = listing(map(sample.called, sample.in_order))
        yield f"{subject}, all measured on {units} ({occasions}; {cite(table)})."
    elif sample.n_occasions > 1:
        yield f"{subject}, measured on up to {units}: {each} ({cite(table)})."
    elif len(sizes) <= 4:
        yield f"{subject}: {each} ({cite(table)})."
    elif least == most:
        yield f"{subject} in {units} of {least:,} each ({cite(table)})."
    else:
        yield f"{subject} in {units} of {least:,} to {most:,} ({cite(table)})."
    if len(data.group_columns) > 1:
        yield f"The groups were the combinations of {listing(data.group_columns)}."
    if data.bands:
        column = column_to_cut(group_columns(names.results.table, data))
        yield f"We cut {column.name} into bands at {listing(map(spell, sorted(set(data.bands))))}."


def _exclusions(names: Names) -> Iterator[str]:
    results = names.results
    noun = results.sample.terms.noun.replace(" and ", " or ")
    reasons = [
        (
            f"{notice.n_rows:,} "
            f"{_EXCLUSIONS[notice.code].format(noun=noun, plural=noun.replace(' or', 's or') + 's')}"
        )
        for notice in results.sample.notices
        if notice.code in _EXCLUSIONS
    ]
    if reasons:
        yield f"Of the {results.table.n_rows:,} records in the data, we excluded {listing(reasons)}."
    elif not (results.sample.summaries or any(notice.n_rows for notice in results.notices)):
        yield "No record was excluded."
    if results.set_aside:
        each = with_reasons(results.set_aside, most=len(results.set_aside))
        yield f"The model could not be estimated with {each}, which we therefore left out."
    if filters := [rule for rule in results.analysis.data.filters if _conditions(rule, names)]:
        yield f"We included those {listing(_requirement(rule, names) for rule in filters)}."


def _requirement(rule: Filter, names: Names) -> str:
    return f"whose {rule.column} was {listing(_conditions(rule, names))}"


def _conditions(rule: Filter, names: Names) -> list[str]:
    def named(values: Sequence[str]) -> str:
        shown = names.results.disclosure.filter_values(rule.column, values)
        if len(shown) == len(values) <= MOST_LISTED:
            return " or ".join(f"“{value}”" if value else "missing" for value in shown)
        return (
            "a particular value" if len(values) == 1 else f"one of {count_word(len(values))} particular values"
        )

    def limit(bound: float) -> str:
        return (
            "a set limit" if names.results.disclosure.filter_bound(rule.column, bound) is None else spell(bound)
        )

    conditions = []
    if rule.keep:
        conditions.append(named(rule.keep))
    if rule.exclude:
        conditions.append(f"not {named(rule.exclude)}")
    if rule.minimum is not None:
        conditions.append(f"at least {limit(rule.minimum)}")
    if rule.maximum is not None:
        conditions.append(f"at most {limit(rule.maximum)}")
    return conditions


def _measures(names: Names) -> Iterator[str]:
    design, counts = names.results.sample.design, names.results.description.n_categories
    sizes = [len(members) for members in design.members]
    subject = f"The {count_word(len(design.items))} items"
    if not sizes:
        yield f"{subject} were not assigned to factors in advance."
    elif len(sizes) == 1:
        yield f"{subject} measured one factor, {design.factors[0]}."
    elif len(set(sizes)) == 1:
        factors = listing(design.factors, 16)
        yield (
            f"{subject} measured {count_word(len(sizes))} factors, with {count_word(sizes[0])} items each: "
            f"{factors}."
        )
    else:
        factors = listing(
            (f"{name} ({spelled(size, 'item')})" for name, size in zip(design.factors, sizes)), 16
        )
        yield f"{subject} measured {count_word(len(sizes))} factors: {factors}."
    if not counts.any():
        return
    least, most = (count_word(int(count)) for count in (counts[counts > 0].min(), counts.max()))
    categories = f"{least} ordered categories" if least == most else f"{least} to {most} ordered categories"
    if counts.all():
        yield f"They were answered in {categories}."
    else:
        yield f"Of these, {spelled(int(np.count_nonzero(counts)), 'item')} had {categories}."


def _origin(names: Names) -> Iterator[str]:
    if names.results.analysis.model.from_exploration and names.results.sample.design.factors:
        yield (
            "The model was not specified in advance: it came from an exploratory factor analysis of these same "
            "data, so its fit is optimistic and it should be confirmed in a new sample."
        )


def _scoring(names: Names) -> Iterator[str]:
    results = names.results
    data, recodings = results.analysis.data, results.disclosure.recodings
    turned = [
        names.item(item) if item in names.items else item
        for item in results.sample.reversed_items or data.reverse
    ]
    if len(turned) > 2 * MOST_LISTED:
        yield f"We reverse-scored {len(turned)} items, which the codebook lists."
    elif turned:
        yield f"We reverse-scored {listing(turned, len(turned))}."
    scored = [row for row in recodings if row.reason is not Reason.REVERSED and not np.isnan(row.value)]
    if any(entry.otherwise is not None for entry in data.codebook):
        yield "Answers were scored by a key, as the codebook shows."
    elif scored:
        n_answers = spelled(sum(row.count for row in scored), "answer")
        yield f"We recoded {n_answers}, as the codebook shows."
    if own := {group for entry in data.codebook if entry.scores for group in entry.groups or ()}:
        yield f"The codebook also shows the separate scoring of {spelled(len(own), results.sample.terms.noun)}."
    if gaps := [row for row in recodings if np.isnan(row.value)]:
        shown = [
            f"“{original}”" for original in dict.fromkeys(row.original for row in gaps) if original != RARE
        ]
        if any(row.original == RARE for row in gaps):
            shown.append("some rare values")
        n_answers = spelled(sum(row.count for row in gaps), "answer")
        yield f"We treated {listing(shown, MOST_LISTED)} as missing ({n_answers})."
    if data.edits:
        yield f"We corrected or removed {spelled(len(data.edits), 'value')} in the data."


def _missing(names: Names) -> str:
    sample = names.results.sample
    if sample.summaries:
        return ""
    gaps = [np.isnan(block) for block in sample.in_blocks(sample.responses)]
    incomplete = sum(int(own.any(axis=1).sum()) for own in gaps)
    if not incomplete:
        return "There were no missing data."
    share = sum(int(own.sum()) for own in gaps) / sum(own.size for own in gaps)
    has_dropout = sample.n_occasions > 1 and sum(sample.sizes) < sample.n_people * sample.n_occasions
    missed = ", counting missed occasions" if has_dropout else ""
    return (
        f"Missing data made up {_percent(share)} of all answers{missed}, and "
        f"{spelled(incomplete, 'respondent')} ({_percent(incomplete / sample.n_people)}) had at least one "
        "answer missing."
    )


def _percent(share: float) -> str:
    return "less than 0.1%" if share < 0.0005 else f"{100 * share:.1f}%"


def _reliabilities(names: Names) -> tuple[str, dict[tuple[str, str], float]]:
    """Omega where a model gives it, else alpha; by factor and group."""
    rows = reliability_rows(names)
    if all(np.isfinite(row.omega) for row in rows):
        return "ω", {(row.factor, row.group): row.omega for row in rows}
    return "α", {(row.factor, row.group): row.alpha for row in rows}


def _reliability(names: Names) -> str:
    symbol, values = _reliabilities(names)
    known = [value for value in values.values() if np.isfinite(value)]
    if not known:
        return ""
    least, most = (f"{value:.2f}".replace("0.", ".") for value in (min(known), max(known)))
    span = f"was {symbol} = {least}" if least == most else f"ranged from {symbol} = {least} to {most}"
    scores = "sum scores" if len(names.results.sample.design.factors) > 1 else "sum score"
    return f"The reliability of the {scores} {span}."


def _sample_table(names: Names) -> Table:
    results = names.results
    sample, (symbol, reliabilities) = results.sample, _reliabilities(names)
    factors = sample.design.factors if len(sample.design.factors) <= MOST_FACTORS else ()
    gaps = 100 * (1 - results.description.n.mean(axis=1) / sample.sizes)
    rows: list[list[Entry]] = []
    for group in sample.in_order:
        g = sample.groups.index(group)
        missing = None if sample.summaries else float(gaps[g])
        rows.append([group, sample.sizes[g], missing, *(reliabilities[f, group] for f in factors)])
    columns = [
        Column(unit_header(names)),
        statistic("n"),
        statistic("%", "% missing"),
        *(statistic(symbol, f"{symbol} {factor}" if len(factors) > 1 else symbol) for factor in factors),
    ]
    note = "" if sample.is_undivided else f"The reference {sample.terms.noun} is {sample.reference}."
    if not sample.summaries:
        note += " Missing: the share of the items left unanswered by those who took part."
    if factors:
        note += " ω: omega, from the final CFA model." if symbol == "ω" else " α: Cronbach's alpha."
    title = f"Sample {'size' if sample.is_undivided else 'sizes'}, missing data and reliability"
    if not sample.design.factors:
        title = title.replace(", missing data and reliability", " and missing data")
    return Table(title, columns, rows, note.strip()).without_empty_columns()
