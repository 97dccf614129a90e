"""The exploration's results as blocks."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from samescale.analysis import Analysis
from samescale.editing import factor_count_remedy, with_explored_factors
from samescale.messages import listing, sentences
from samescale.methods.exploration.extraction import most_factors
from samescale.methods.exploration.records import ExplorationResults
from samescale.remedies import Branch, Change, Remedy
from samescale.report.document import Block, Heading, Paragraph
from samescale.report.figures.scree import scree_figure
from samescale.report.names import Names
from samescale.report.sections.exploration import prose, tables
from samescale.report.sections.exploration.r_code import exploration_code
from samescale.report.sections.method_section import MethodSection
from samescale.report.sections.prose import spelled
from samescale.results import Results


def _if_explored[Part](
    parts: Callable[[ExplorationResults, Names], Iterable[Part]],
) -> Callable[[Names], Iterable[Part]]:
    """`parts` gets the names of the explored items, which need not be the model's."""

    def of(names: Names) -> Iterable[Part]:
        found = names.results.of(ExplorationResults)
        return parts(found, Names(replace(names.results, sample=found.sample))) if found else ()

    return of


def adoption(found: ExplorationResults, analysis: Analysis, *, cross_loadings: bool = False) -> Remedy | None:
    """The click that turns the solution into the model; None if it gives no model, or the present one."""
    usable = [factor for factor in found.factors if factor.is_usable]
    placed = {item for factor in usable for item in factor.items}
    factors = {
        own.name: (*own.items, *(item for item in own.cross_loading if cross_loadings and item in placed))
        for own in usable
    }
    present = {frozenset(items) for items in analysis.model.factors.values() if items}
    if not (factors and found.pooled.converged) or set(map(frozenset, factors.values())) == present:
        return None
    backwards = tuple(item for factor in usable for item in factor.backwards)
    edit = partial(with_explored_factors, factors=factors, backwards=backwards)
    label = "Use them with cross-loadings" if cross_loadings else "Use these factors"
    if present:
        return Branch(label, edit, "Explored, with cross-loadings" if cross_loadings else "Explored factors")
    return Change(label, edit, "use the explored factors")


def _offers(found: ExplorationResults, names: Names) -> Iterator[Block]:
    analysis = names.results.analysis
    usable = [factor for factor in found.factors if factor.is_usable]
    if remedy := adoption(found, analysis):
        text = ["These factors can become the model" + (" of a new analysis." if analysis.model.items else ".")]
        if backwards := [names.item(item) for factor in usable for item in factor.backwards]:
            text.append(f"That reverses {listing(backwards)}, so check what a high score then means.")
        if found.unplaced:
            text.append(f"It leaves out {listing(map(names.item, found.unplaced))}.")
        text.append("The write-up then says that the model came from these data.")
        yield Paragraph(sentences(text), action=remedy, in_print=False)
    elif usable and found.pooled.converged:
        text = ["The model has these same factors."]
        if not analysis.compares:
            text.append("To test it across groups, choose their column under Compare.")
        yield Paragraph(sentences(text), in_print=False)
    crossed = [item for factor in usable for item in factor.cross_loading if item not in found.unplaced]
    if crossed and (remedy := adoption(found, analysis, cross_loadings=True)):
        named = listing(dict.fromkeys(map(names.item, crossed)))
        yield Paragraph(
            f"A model fits better if it keeps the second loadings of {named}.", action=remedy, in_print=False
        )


def _summary(found: ExplorationResults, names: Names) -> Iterator[Block]:
    if names.results.findings and names.results.analysis.model.from_exploration:
        yield Paragraph("The model came from exploring these same data, so confirm it in a new sample.")
        return
    if names.results.findings:
        yield Heading("The exploration")
        yield Paragraph(names.shorten(found.headline()[0]))
    yield tables.factor_table(found, names)
    yield from _offers(found, names)
    if not names.results.findings:
        yield scree_figure(found, names)


def _other_numbers(found: ExplorationResults, analysis: Analysis) -> Iterator[Block]:
    suggested = {own.parallel.suggested for own in found.groups} - {0, len(found.factors)}
    reasons = {
        count: "Fewer factors may do." if count < len(found.factors) else "There may be more factors."
        for count in ((min(suggested), max(suggested)) if suggested else ())
    }
    if set(analysis.explored_items) == set(analysis.model.items):
        in_model = sum(map(bool, analysis.model.factors.values()))
        reasons[in_model] = f"Your model has {spelled(in_model, 'factor')}."
    for count, text in sorted(reasons.items()):
        if count != len(found.factors) and count <= most_factors(len(found.pooled.items)):
            yield Paragraph(text, action=factor_count_remedy(count), in_print=False)


def _blocks(found: ExplorationResults, names: Names) -> Iterator[Block]:
    headline, tone = found.headline()
    yield Paragraph(names.shorten(headline), tone)
    yield tables.factor_table(found, names)
    yield from _offers(found, names)
    yield Heading("How many factors")
    yield Paragraph(names.shorten(f"{prose.suggestions(found, names)}."))
    yield from _other_numbers(found, names.results.analysis)
    yield scree_figure(found, names)
    yield tables.fit_table(found, names)
    yield tables.eigenvalue_table(found, names)
    yield Heading("The loadings")
    yield tables.loading_table(found, found.pooled, names)
    yield tables.correlation_table(found, names)
    if found.compared:
        yield Heading(f"How well the {names.results.sample.terms.plural} agree")
        yield tables.congruence_table(found, names)
        yield tables.difference_table(found, names)
        if not found.differences:
            yield Paragraph("No item was found to load differently.")
        yield Paragraph(
            "Equal loadings do not make means comparable: only a model can test the items for bias."
        )
        yield from tables.group_loading_tables(found, names)


def _r_code(results: Results) -> Iterable[str]:
    found = results.of(ExplorationResults)
    return exploration_code(found) if found else ()


SECTION: MethodSection = MethodSection(
    name="exploration",
    title="Exploratory factor analysis",
    tab="Exploration",
    blocks=_if_explored(_blocks),
    summary=_if_explored(_summary),
    method_text=_if_explored(prose.method_paragraphs),
    results=_if_explored(prose.results_blocks),
    r_code=_r_code,
)
