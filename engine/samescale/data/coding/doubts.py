"""Finding the entries that the data themselves call into doubt."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

import numpy as np

from samescale.analysis import Data, Names
from samescale.arrays import Array
from samescale.data.coding import ranges
from samescale.data.coding.codebook import Codebook, item_sets
from samescale.data.coding.entries import Coding
from samescale.data.coding.far_values import far_values, is_non_answer, odd_scores
from samescale.data.coding.questions import Doubt, flip_question, is_slip, range_question, value_question
from samescale.data.coding.related import related_items
from samescale.data.coding.standing import CLEAR, Standing, flips, misplaced, standings
from samescale.data.coding.values import MOST_LISTED
from samescale.messages import InputError
from samescale.progress import checkpoint

ENOUGH, ENOUGH_PER_UNIT = 4000, 150  # cases: the evidence of more would take longer and change nothing
NEAR = 3  # points beyond the scale, within which people who fit their place clear a value


class Doubts:
    """`ignored` (cases) are rows that another question is about."""

    def __init__(self, codebook: Codebook, factors: Sequence[Names], options: Data, ignored: Array) -> None:
        self._codebook, self._options, self._ignored = codebook, options, ignored
        cases = codebook.cases
        enough = max(ENOUGH, ENOUGH_PER_UNIT * len(cases.units))
        usable = np.flatnonzero(~ignored)
        # By the golden ratio, so that no regular pattern of rows is missed.
        spread = np.arange(len(usable)) * 0.6180339887 % 1 < enough / max(len(usable), 1)
        self._sampled = usable[spread]
        self._values: dict[Names, Doubt] = {}
        self._of_groups: list[InputError] = []
        for members in factors:
            checkpoint()
            if codings := [codebook.codings[item] for item in members if item in codebook.codings]:
                self._examine(codings)
        for codings in item_sets(codebook.unsorted):
            checkpoint()
            self._examine(codings, is_one_trait=False)

    def questions(self) -> list[InputError]:
        return [*(value_question(doubt, self._codebook) for doubt in self._values.values()), *self._of_groups]

    def values(self, coding: Coding) -> list[int]:
        """Those of the item that are in doubt."""
        return [index for doubt in self._values.values() for index in doubt.values.get(coding, ())]

    def _examine(self, codings: Sequence[Coding], *, is_one_trait: bool = True) -> None:
        """Each check leaves out what the ones before it doubt."""
        answers = np.column_stack([coding.answers[self._sampled] for coding in codings])
        checkpoint()
        unit, n_units = self._codebook.cases.unit[self._sampled], len(self._codebook.cases.units)
        is_rating = [len(coding.values) <= MOST_LISTED for coding in codings]
        sets = [
            [codings.index(coding) for coding in own]
            for own in item_sets([c for c, rated in zip(codings, is_rating) if rated])
        ]
        asks_about_values = self._options.missing_codes != ()
        if asks_about_values:
            self._doubt_far_values(codings, answers, sets)
        for trait in [list(range(len(codings)))] if is_one_trait else related_items(answers, unit):
            if len(trait) > 2 and len(answers):
                self._doubt_by_standing(codings, answers, sets, trait)
        odd = [(columns, ranges.of_ratings(answers[:, columns], unit, n_units)) for columns in sets]
        for columns, _ in [pair for pair in odd if pair[1] is None and len(pair[0]) > 1]:
            alone = (([column], ranges.of_ratings(answers[:, [column]], unit, n_units)) for column in columns)
            odd += [(own, found) for own, found in alone if found and found.shift]
        odd += [
            ([j], ranges.of_scores(answers[:, j], unit, n_units))
            for j, rated in enumerate(is_rating)
            if not rated
        ]
        for columns, found in odd:
            own = [codings[column] for column in columns]
            if found and not _is_accepted("range", own, found.units, n_units):
                self._of_groups.append(range_question(found, own, self._codebook))

    def _doubt_by_standing(
        self, codings: Sequence[Coding], answers: Array, sets: Sequence[Sequence[int]], trait: Sequence[int]
    ) -> None:
        """The checks that need items of one trait, which are in the columns `trait`. A code that all of those
        have is doubted in the other items with the same answers too."""
        unit, n_units = self._codebook.cases.unit[self._sampled], len(self._codebook.cases.units)
        signs = np.array([-1 if coding.item in self._options.reverse else 1 for coding in codings])
        for flip in list(flips((answers * signs)[:, trait], unit, n_units)):
            item = trait[flip.item]
            if not _is_accepted("direction", [codings[item]], flip.units, n_units):
                alike = next((columns for columns in sets if item in columns), [item])
                own_scale = answers[np.isin(unit, flip.units)][:, alike]
                self._of_groups.append(flip_question(flip, codings[item], own_scale, self._codebook))
            answers[np.isin(unit, flip.units), item] = np.nan
        for columns in sets if self._options.missing_codes != () else ():
            within = [position for position, column in enumerate(trait) if column in columns]
            for standing in list(misplaced(answers[:, trait], within)) if within else ():
                items = [trait[position] for position in standing.items]
                if standing.is_of_all and len(items) == len(within) > 2:
                    items = list(columns)
                self._doubt(codings, answers, dict.fromkeys(items, standing.scores), standing)

    def _doubt_far_values(
        self, codings: Sequence[Coding], answers: Array, sets: Sequence[Sequence[int]]
    ) -> None:
        far = dict(enumerate(far_values([coding.answers[~self._ignored] for coding in codings])))
        for columns in sets:
            checkpoint()
            scores = sorted({score for column in columns for score in far[column]})
            for standing in _just_beyond(answers, columns, scores) if scores and len(codings) > 2 else ():
                fits = standing.fits and not standing.is_misplaced(0)
                if fits or (standing.is_misplaced(CLEAR) and list(standing.scores) == scores):
                    if not fits:
                        self._doubt(codings, answers, {column: far[column] for column in columns}, standing)
                    far |= {
                        column: [score for score in far[column] if score not in standing.scores]
                        for column in columns
                    }
            rest = np.column_stack([codings[column].answers[~self._ignored] for column in columns])
            checkpoint()
            odd = odd_scores(np.where(np.isin(rest, scores), np.nan, rest))
            far |= {column: [*far[column], *odd] for column in columns}
        checkpoint()
        for column, coding in enumerate(codings):
            named = [*coding.values.labels.items(), *coding.values.numbered_texts]
            far[column] += [float(coding.common.scores[index]) for index, name in named if is_non_answer(name)]
        self._doubt(codings, answers, far, None)

    def _doubt(
        self,
        codings: Sequence[Coding],
        answers: Array,
        scores: Mapping[int, Sequence[float]],
        standing: Standing | None,
    ) -> None:
        """Notes the values that have these scores, by column, and takes them out of `answers`. Slips of the
        hand get a question for each item; the same codes in several factors get one."""
        codes, slips = Doubt(standing=standing), []
        for column, own in scores.items():
            coding = codings[column]
            real = {index for value in self._options.valid_values for index in coding.values.matching(value)}
            indices = [
                index
                for index in (np.flatnonzero(np.isin(coding.common.scores, own)).tolist() if own else ())
                if index not in real and (coding.cases_to_ask_about([index]) & ~self._ignored).any()
            ]
            if not indices:
                continue
            answers[coding.cases_to_ask_about(indices)[self._sampled], column] = np.nan
            wild = [index for index in indices if standing is None and is_slip(coding, index)]
            if wild:
                slips.append(Doubt({coding: wild}))
            if rest := [index for index in indices if index not in wild]:
                codes.values[coding] = rest
        for doubt in [codes, *slips] if codes.values else slips:
            merged = self._values.setdefault(tuple(doubt.shown), doubt)
            merged.values |= doubt.values


def _just_beyond(answers: Array, columns: Sequence[int], far: Sequence[float]) -> Iterator[Standing]:
    """Of the people who gave far scores that start near one end of the scale. They may belong there, as on -3
    to 3 without a 0."""
    own = answers[:, columns]
    within = own[~np.isnan(own) & ~np.isin(own, far)]
    for side, edge in ((1, within.max()), (-1, within.min())) if len(within) else ():
        beyond = [score for score in far if 0 < side * (score - edge) <= NEAR + np.ptp(within)]
        if beyond and min(abs(score - edge) for score in beyond) <= NEAR:
            cleaned = np.where(
                np.isin(answers, [score for score in far if score not in beyond]), np.nan, answers
            )
            yield from islice(standings(cleaned, columns, beyond, side), 1)


def _is_accepted(what: str, codings: Sequence[Coding], units: Sequence[int], n_units: int) -> bool:
    """In these units, or in all the others."""
    sides = set(units), set(range(n_units)) - set(units)
    return all(any({(what, unit) for unit in side} <= coding.accepted for side in sides) for coding in codings)
