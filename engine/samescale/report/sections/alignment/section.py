"""The alignment in the Summary, the paper and its own section."""

from collections.abc import Iterator
from functools import partial

from samescale.analysis import Alignment, Analysis
from samescale.findings.finding import Outcome
from samescale.messages import listing, sentences
from samescale.methods.alignment.records import USUAL_LIMIT, AlignedFactor
from samescale.remedies import Change
from samescale.report.document import Block, Heading, Paragraph, cite
from samescale.report.names import Names
from samescale.report.sections.alignment import tables
from samescale.report.sections.alignment.r_code import sirt_code
from samescale.report.sections.method_section import MethodSection
from samescale.report.sections.prose import count_word, number


def _rivals(factor: AlignedFactor, names: Names) -> str:
    return listing((names.groups[rival.group] for rival in factor.rivals), 5)


def _cautions(factor: AlignedFactor, names: Names) -> Iterator[str]:
    if not factor.within_limit:
        yield (
            f"On {factor.name}, {factor.share:.1%} of the aligned parameters are not invariant. That is beyond "
            f"the usual limit of {USUAL_LIMIT:.0%}, so the alignment is a weak check there."
        )
    if factor.rivals:
        yield (
            f"The alignment's starts disagree on {factor.name}: a solution that is nearly as good moves the "
            f"mean of {_rivals(factor, names)} by up to {number(factor.rivals[0].move)} SD."
        )


def summary(names: Names) -> Iterator[Block]:
    results = names.results
    if results.alignment:
        if texts := [text for factor in results.alignment.factors for text in _cautions(factor, names)]:
            yield Paragraph(sentences(texts[:2]))
    elif (
        results.analysis.alignment is None
        and Alignment.key not in results.not_run
        and any(method.configural_estimates for method in results.methods.values())
        and any(finding.outcome is Outcome.APPROXIMATE for finding in results.findings)
    ):
        add = Change("Add the alignment", partial(Analysis.changed, alignment=Alignment()))
        yield Paragraph("Alignment can check the differences in another way, without anchor items.", action=add)


def blocks(names: Names) -> Iterator[Block]:
    if not (alignment := names.results.alignment):
        return
    yield Paragraph(
        "Alignment makes no parameter equal. It starts from the configural CFA, and chooses each group's mean "
        "and variance so that a few items differ much and most hardly at all. It is a check on the findings, "
        "which do not rest on it."
    )
    for notice in alignment.notices:
        yield Paragraph(names.shorten(notice.message))
    yield tables.quality_table(alignment)
    for factor in alignment.factors:
        yield Heading(factor.name)
        for text in _cautions(factor, names):
            yield Paragraph(text, "caution")
        if factor.n_starts_agreeing < factor.n_starts and not factor.rivals:
            yield Paragraph("Some starts led elsewhere, but to clearly worse solutions.")
        yield tables.latent_table(factor, alignment, names)
        yield tables.invariance_table(factor, names)
        yield tables.parameter_table(factor, names)


def method_text(names: Names) -> Iterator[str]:
    if not (alignment := names.results.alignment):
        return
    others = tables.locations(alignment.factors)
    texts = [
        f"As a further check, we aligned the loadings and {others} of the configural CFA (Asparouhov & Muthén, "
        "2014), for each factor in turn.",
        "Continuous items were standardised over all groups." if "intercepts" in others else "",
        "We minimised the fourth root of each squared difference plus 0.001, weighted by the groups' sizes, "
        "from several starts, with the reference group's mean fixed at 0 and the product of the SDs at 1.",
        "Standard errors came from the delta method.",
        "A parameter counted as non-invariant in a group if it differed at p < .001 from the average of the "
        "invariant groups.",
    ]
    if alignment.left_out:
        left_out = listing(map(names.results.sample.called, alignment.left_out))
        texts.append(f"The alignment left out {left_out}, where the configural model had no solution.")
    yield sentences(texts)


def results(names: Names) -> Iterator[Block]:
    if not (alignment := names.results.alignment):
        return
    table, factors = tables.quality_table(alignment), alignment.factors
    shares = listing((f"{factor.share:.1%} for {factor.name}" for factor in factors), len(factors))
    texts = [f"After alignment, the share of non-invariant parameters was {shares} ({cite(table)})."]
    limit = f"the limit of {USUAL_LIMIT:.0%} that Muthén and Asparouhov (2014) suggest"
    if beyond := [factor.name for factor in factors if not factor.within_limit]:
        texts.append(f"For {listing(beyond)} this exceeds {limit}, so those aligned means are in doubt.")
    else:
        texts.append(f"This is within {limit}.")
    texts += [
        f"For {factor.name}, {count_word(factor.n_starts_agreeing)} of {count_word(factor.n_starts)} starts "
        f"agreed, and a solution that was nearly as good moved the mean of {_rivals(factor, names)} by up to "
        f"{number(factor.rivals[0].move)} SD."
        for factor in factors
        if factor.rivals
    ]
    yield Heading("Alignment", minor=True)
    yield Paragraph(sentences(texts))
    yield table


SECTION: MethodSection = MethodSection(
    name="alignment",
    title="Alignment",
    tab="Alignment",
    blocks=blocks,
    summary=summary,
    after_criteria=method_text,
    further_results=results,
    r_code=sirt_code,
)
