"""The moderated analysis: its part of the Summary, and its own section."""

from collections.abc import Iterator
from dataclasses import replace

from samescale.analysis import Moderation
from samescale.editing import search_remedy
from samescale.messages import listing, sentences
from samescale.methods.evidence import Outcome
from samescale.methods.moderation.results import ModerationResults
from samescale.report.document import Block, Column, Entry, Heading, Mark, Paragraph, Table, formatted
from samescale.report.glossary import OUTCOMES, labels
from samescale.report.names import Names
from samescale.report.sections.method_section import MethodSection
from samescale.report.sections.moderation import paper, tables, words
from samescale.report.sections.moderation.r_code import openmx_code

MOST_TERMS = 3  # that get a column of the Summary's table
MOST_DESCRIBED = 3  # factors whose effects it gives in words instead
MOST_OPEN_FIGURES = 4


def summary_blocks(names: Names) -> Iterator[Block]:
    if not (moderation := names.results.of(ModerationResults)):
        return
    is_alone = not names.results.findings
    if is_alone:
        text = (
            f"This report asks whether the items measure the same thing across {moderation.across}. An item is "
            "biased if people with the same level of the trait answer it differently, depending on one of "
            "those covariates. Effects are in standard deviations (SD) of the trait."
        )
        yield Paragraph(text, on_screen=False)
    else:
        yield Heading(f"Across {moderation.across}")
    yield _outcome_table(moderation, names)
    if is_alone:
        yield Paragraph(
            names.shorten(sentences(words.item_sentences(moderation, names.results.analysis.criteria)))
        )
        for scale in moderation.scales[:MOST_DESCRIBED]:
            if len(scale.trait) > MOST_TERMS:
                yield Paragraph(sentences(words.effect_sentences(scale, moderation)))
        if len(moderation.scales) == 1 and len(moderation.moderators) <= MOST_TERMS:
            yield from (
                replace(own, title="The effects at a glance") for own in tables.trait_figures(moderation)
            )
        yield Heading("What to do next")
    yield from (replace(step, text=names.shorten(step.text)) for step in words.next_steps(moderation))


def _outcome_table(moderation: ModerationResults, names: Names) -> Table:
    terms = next((scale.trait for scale in moderation.scales if 0 < len(scale.trait) <= MOST_TERMS), ())
    rows: list[list[Entry]] = []
    marks: dict[tuple[int, int], Mark] = {}
    for r, scale in enumerate(moderation.scales):
        biased = listing((f"{names.items[cell.item]} by {cell.moderator}" for cell in scale.biased), 4)
        effects = [
            "{} [{}, {}]".format(*(formatted(value, "number") for value in (row.mean, row.low, row.high)))
            for row in scale.trait[: len(terms)]
        ]
        rows.append([scale.name, OUTCOMES[scale.outcome], biased, *(effects or [""] * len(terms))])
        if scale.outcome in (Outcome.APPROXIMATE, Outcome.BROKEN):
            marks[r, 1] = "doubtful"
    tip = "The effect on the trait's mean, in its SDs, with its 95% interval."
    columns = [
        *labels("Factor", "Outcome", "Biased items"),
        *(Column(tables.term_name(row), "interval", tip) for row in terms),
    ]
    note = (
        "Effects on the trait's mean [95% CI], per SD of a number or against the reference level."
        if terms
        else ""
    )
    return Table("The outcome across the covariates", columns, rows, note, marks=marks).without_empty_columns()


def moderation_blocks(names: Names) -> Iterator[Block]:
    if not (moderation := names.results.of(ModerationResults)):
        return
    yield Heading("Which items behave differently, and by how much?")
    for text in words.item_sentences(moderation, names.results.analysis.criteria):
        yield Paragraph(names.shorten(text))
    yield tables.biased_table(moderation, names)
    for number, figure in enumerate(tables.item_figures(moderation, names)):
        yield replace(figure, detail=number >= MOST_OPEN_FIGURES)
    yield tables.sum_table(moderation)
    yield Heading("How does the trait change once bias is allowed for?")
    for scale in moderation.scales:
        yield Paragraph(sentences(words.effect_sentences(scale, moderation)))
    yield tables.trait_table(moderation)
    for number, figure in enumerate(tables.trait_figures(moderation)):
        yield replace(figure, detail=number >= MOST_OPEN_FIGURES)
    yield Heading("The models")
    yield tables.covariate_table(moderation)
    yield tables.model_table(moderation)
    yield tables.search_table(moderation, names)
    if chosen := [scale for scale in moderation.scales if not scale.searched]:
        text = f"The anchors of {words.factors(chosen)} were chosen by the analyst."
        yield Paragraph(text, action=search_remedy(Moderation))
    for scale in moderation.scales:
        yield tables.board(scale, moderation, names)
        yield from tables.detail_tables(scale, names)


SECTION: MethodSection = MethodSection(
    name="moderation",
    title="Invariance across the covariates",
    tab="Covariates",
    blocks=moderation_blocks,
    summary=summary_blocks,
    method_text=paper.method_text,
    further_results=paper.results_blocks,
    r_code=openmx_code,
)
