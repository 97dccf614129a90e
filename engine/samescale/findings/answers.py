"""The three questions, answered in plain words: comparable? which items, by how much? what difference?"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from samescale.data.sample import Sample
from samescale.findings.agreement import largest
from samescale.findings.verdicts import Evidence, Outcome, Verdict
from samescale.messages import counted, listing

Tone = Literal["good", "caution", "bad"]
SMALL_BIAS = 0.1  # SDs of the sum score
MANY_GROUPS = 4


@dataclass(frozen=True)
class Answers:
    headline: str
    tone: Tone
    comparable: tuple[str, ...]
    items: tuple[str, ...]
    difference: tuple[str, ...]


def signed(value: float) -> str:
    return f"{value:+.2f}".replace("-", "−") if round(value, 2) else "0.00"


def method_name(verdict: Verdict) -> str:
    return "the CFA" if verdict.method == "CFA" else "the GRM"


def answer(evidence: Sequence[Evidence], sample: Sample, unit: str) -> Answers:
    verdicts = [found.verdict for found in evidence]
    groups = f"{sample.noun}s"
    by_factor = {
        name: [found for found in evidence if found.verdict.factor == name] for name in sample.design.factors
    }
    by_factor = {name: found for name, found in by_factor.items() if found}
    headline, tone = _headline(verdicts, groups)
    several = len(sample.design.factors) > 1
    return Answers(
        headline,
        tone,
        (*_outcomes(verdicts, groups, several), *_caveats(verdicts, groups)),
        tuple(_items(evidence, sample, unit)),
        tuple(_difference(name, found, sample) for name, found in by_factor.items()),
    )


def _headline(verdicts: Sequence[Verdict], groups: str) -> tuple[str, Tone]:
    judged = [verdict for verdict in verdicts if verdict.outcome != "broken"]
    if not judged:
        return "No verdict: the model has no trustworthy solution in these data.", "bad"
    worst = max((verdict.outcome for verdict in judged), key=get_args(Outcome).index)
    if worst == "no-means":
        return f"The means of the {groups} cannot be compared, because none were given.", "caution"
    if any(verdict.comparable for verdict in judged) and worst in ("no-anchors", "unresolved"):
        failing = dict.fromkeys(verdict.factor for verdict in judged if not verdict.comparable)
        if any(verdict.comparable and verdict.factor in failing for verdict in judged):
            return (
                f"The two methods disagree on {listing(failing, 3)}: compare the {groups} only with great caution.",
                "bad",
            )
        return f"The {groups} cannot be compared on {listing(failing, 3)} as the model stands.", "bad"
    if worst == "no-anchors":
        return f"The {groups} cannot safely be compared: no stable set of anchor items exists.", "bad"
    if worst == "unresolved":
        return f"The {groups} cannot be compared as the model stands: some tied items differ.", "bad"
    flagged = dict.fromkeys(item for verdict in judged for item in verdict.flagged)
    start = f"The {groups} can be compared"
    end = (
        f", once {listing(flagged, 4)} {'is' if len(flagged) == 1 else 'are'} adjusted for." if flagged else "."
    )
    if len(judged) < len(verdicts) or any(
        {"poor-fit", "untested"} & set(verdict.caveats) for verdict in judged
    ):
        return f"{start} only with caution{end}", "caution"
    if flagged or any(verdict.caveats for verdict in judged):
        return start + (
            end if flagged else ": no single item stands out, though small differences remain."
        ), "caution"
    return f"{start}: no biased item was found.", "good"


def _outcomes(verdicts: Sequence[Verdict], groups: str, several: bool) -> list[str]:
    together: dict[tuple[str, Outcome], list[Verdict]] = {}
    for verdict in verdicts:
        together.setdefault((method_name(verdict), verdict.outcome), []).append(verdict)
    sentences = []
    for (method, outcome), same in together.items():
        flagged, doubtful = (
            listing(dict.fromkeys(i for v in same for i in getattr(v, key))) for key in ("flagged", "doubtful")
        )
        text = {
            "invariant": f"{method} found no item that works differently between the {groups}.",
            "partial": f"{method} supports partial invariance: with {flagged} released, the other items, a majority, link the {groups}.",
            "unresolved": f"{method} ties {doubtful} although the data speak against it. Release what is marked on the board, or use the automatic search.",
            "no-anchors": f"{method} found no stable anchor set: too many items differ for a majority to stay tied, so bias cannot be told from a real difference.",
            "no-means": f"{method} could test the loadings but not the intercepts, and loadings alone do not make means comparable.",
            "broken": f"{method} gives no verdict, because its final model has no trustworthy solution (see the notices).",
        }[outcome]
        sentences.append(
            f"For {listing(v.factor for v in same)}, {text}" if several else text[0].upper() + text[1:]
        )
    return sentences


def _caveats(verdicts: Sequence[Verdict], groups: str) -> list[str]:
    texts = {
        "poor-fit": "In {0}, the model fits poorly even with nothing tied, which qualifies every later result.",
        "untested": "In {0}, the tied model could not be tested against a sound freer one, so invariance is not confirmed.",
        "diffuse": f"In {{0}}, the overall test still detects differences between the {groups} among the tied items.",
    }
    sentences = []
    for caveat, text in texts.items():
        if methods := dict.fromkeys(
            method_name(v) for v in verdicts if caveat in v.caveats and v.outcome != "broken"
        ):
            sentences.append(text.format(listing(methods)))
    return sentences


def _items(evidence: Sequence[Evidence], sample: Sample, unit: str) -> list[str]:
    usable = [found for found in evidence if found.verdict.outcome not in ("broken", "no-means")]
    if not usable:
        return ["Bias in score points cannot be estimated."]
    sentences, reference = [], sample.groups[0]
    flagged: dict[str, Evidence] = {}
    for found in usable:
        flagged = {item: found for item in found.verdict.flagged if found.bias} | flagged
    sizes = {item: largest([row for row in found.bias if row.item == item]) for item, found in flagged.items()}
    sizes = {item: row for item, row in sizes.items() if row.points == row.points}
    for item in sorted(sizes, key=lambda item: -abs(sizes[item].sds))[:3]:
        row, method = sizes[item], flagged[item].verdict.method
        direction = "higher" if row.points > 0 else "lower"
        text = f"{item}: at the same trait level, scores in {row.group} are {abs(row.points):.2f} points {direction} than in {reference} on average"
        crossing = (
            f"; the gap changes with the level, and its mean size is {row.unsigned:.2f}"
            if row.unsigned > 1.5 * abs(row.points) + 0.01
            else ""
        )
        sentences.append(f"{text} ({abs(row.sds):.2f} SD, {method}){crossing}.")
    if len(sizes) > 3:
        sentences.append(f"Smaller differences were found in {counted(len(sizes) - 3, 'more item')}.")
    if not flagged:
        doubtful = dict.fromkeys(item for found in usable for item in found.verdict.doubtful)
        none = "No item was found to behave differently. A small bias can go unnoticed in a small sample."
        return [
            f"The tests point to {listing(doubtful)}, but no item is released, so no size is estimated."
            if doubtful
            else none
        ]
    totals = [
        (row, found)
        for found in usable
        if found.verdict.flagged and found.verdict.comparable
        for row in found.total_bias
    ]
    if totals:
        total, found = max(totals, key=lambda pair: abs(pair[0].sds))
        named = f", or {signed(total.units)} {unit or 'units'}" if total.units == total.units else ""
        which = "The largest effect on a sum score is" if len(totals) > 1 else "The effect on the sum score is"
        sentences.append(
            f"{which} {signed(total.points)} points ({signed(total.sds)} SD{named}) for {total.factor} in {total.group} "
            f"({found.verdict.method}){', which is small' if abs(total.sds) < SMALL_BIAS else ''}."
        )
    return sentences


def _difference(factor: str, evidence: Sequence[Evidence], sample: Sample) -> str:
    usable = [found for found in evidence if found.verdict.comparable and found.latent]
    if not usable:
        return f"{factor}: no trustworthy difference can be given."
    found, reference = usable[0], sample.groups[0]
    rows = sorted((row for row in found.latent if row.mean == row.mean), key=lambda row: row.mean)
    method = found.verdict.method
    ignoring = {
        row.group: row.mean for row in found.unadjusted if row.mean == row.mean and found.verdict.flagged
    }
    if not rows:
        return f"{factor}: no trustworthy difference can be given."
    if len(sample.groups) > MANY_GROUPS:
        text = f"{factor}: against {reference}, the means run from {signed(rows[0].mean)} SD ({rows[0].group}) to {signed(rows[-1].mean)} SD ({rows[-1].group}), by {method}."
        shifts = [abs(row.mean - ignoring[row.group]) for row in rows if row.group in ignoring]
        return text + (f" Ignoring the bias would move them by up to {max(shifts):.2f} SD." if shifts else "")
    parts = []
    for row in (row for row in found.latent if row in rows):
        clear = "" if row.mean_p < 0.05 else "; not clearly different"
        part = f"{row.group} is {abs(row.mean):.2f} SD {'above' if row.mean > 0 else 'below'} {reference}"
        part += f" (95% CI {signed(row.mean_low)} to {signed(row.mean_high)}{clear})"
        parts.append(
            part
            + (
                f", against {signed(ignoring[row.group])} if the bias is ignored"
                if row.group in ignoring
                else ""
            )
        )
    return f"{factor}, by {method}: {'; '.join(parts)}."
