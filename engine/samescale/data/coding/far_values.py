"""Values that lie too far from an item's other answers: codes such as -99, or 9 on a five-point item, and
slips."""

import re
from collections.abc import Sequence

import numpy as np

from samescale.arrays import Array
from samescale.data.coding.values import MOST_LISTED
from samescale.data.files import cells
from samescale.progress import checkpoint

_LONG_CODE = re.compile(r"-?(9+[5-9]|8{2,}|7{2,}|6{2,}|5{3,})(\.9+)?|-[1-9]|-100")
_NON_ANSWER = re.compile(
    r"don'?t know|do not know|refus|no answer|not answered|\bmissing$|^missing|not applicable|prefer not"
)
AT_EACH_END = 6  # of continuous scores: how many distinct values can be doubted
COMMON = 10  # cells, from which a value beyond an unused step is no accident


def looks_like_code(value: float) -> bool:
    return _LONG_CODE.fullmatch(cells.spell(value)) is not None


def is_non_answer(label: str) -> bool:
    return _NON_ANSWER.search(cells.fold(label)) is not None


def _tally(answers: Array) -> tuple[Array, Array]:
    checkpoint()
    return np.unique(answers[~np.isnan(answers)], return_counts=True)


def far_values(items: Sequence[Array]) -> list[list[float]]:
    """Per item of one scale, from its answers."""
    tallies = list(map(_tally, items))
    ratings = [tally for tally in tallies if 0 < len(tally[0]) <= MOST_LISTED]
    found: list[list[float]] = []
    for values, counts in tallies:
        if len(values) < 2:
            found.append([])
        elif len(values) <= MOST_LISTED:
            found.append(_among_ratings(values, counts, ratings))
        else:
            found.append(_among_scores(values, counts))
    return found


def _among_ratings(values: Array, counts: Array, scale: Sequence[tuple[Array, Array]]) -> list[float]:
    """Ratings form a run of even steps. A skewed item may skip a rating, but then the scale's other items have
    it."""
    steps = np.concatenate([np.diff(own) for own, _ in scale if own[0] <= values[-1] and own[-1] >= values[0]])
    if len(values) == 2 and len(scale) == 1:
        return [value for value in values.tolist() if looks_like_code(value) and abs(value) > 70 < steps[0]]
    step = max(np.quantile(steps, 0.25, method="lower"), np.diff(values).min() if len(values) > 2 else 0)
    used = np.unique(np.concatenate([own for own, _ in scale]))
    run_of = np.concatenate([[0], np.cumsum(np.diff(used) > 1.5 * step)])
    runs = run_of[np.searchsorted(used, values)]
    main = np.argmax(np.bincount(runs, counts) + counts.sum() * (np.bincount(runs) > 1))
    if counts[runs == main].sum() < counts.sum() / 2 and np.count_nonzero(np.bincount(runs)) > 4:
        return _among_scores(values, counts)
    low, high = used[run_of == main][[0, -1]]

    def in_scale(value: float) -> int:
        return sum(int(own_counts[own == value].sum()) for own, own_counts in scale)

    found = []
    for value in values[runs != main].tolist():
        edge = high if value > high else low
        distance, count = abs(value - edge), in_scale(value)
        if in_scale(edge) < COMMON and high - low > 4 * step:  # a tail that thins out may go on
            is_far = distance > 6 * (high - low) or (
                looks_like_code(value) and (distance > high - low or count > 2)
            )
        else:
            is_code = looks_like_code(value) or (
                step == 1 and value in (7, 8, 9) and (distance > 2 or count > 2)
            )
            is_rare = counts[values == value] < counts.sum() / 10
            is_far = is_code or (is_rare and distance > max(2 * (high - low), 6 * step))
        if is_far or (step == 1 and count >= COMMON):
            found.append(value)
    return found


def odd_scores(answers: Array) -> list[float]:
    """From the (cases, items) answers of ratings that share their values: those that are near, and yet unlike
    the rest. They are the odd fraction, and at either end a score that fills whole rows and no others, or that
    has a hundredth of the cells of its neighbour."""
    scores, counts = _tally(answers)
    is_whole = scores % 1 == 0
    found = scores[~is_whole].tolist() if counts[~is_whole].sum() < 0.03 * counts.sum() else []
    scores, counts = scores[is_whole], counts[is_whole]
    for end, inner, further in ((0, 1, 2), (-1, -2, -3)) if len(scores) > 3 else ():
        checkpoint()
        given = (answers == scores[end]).sum(axis=1)
        fills_row = (given > 2) & (given == (~np.isnan(answers)).sum(axis=1))
        is_skip = fills_row.sum() >= COMMON / 2 and given[fills_row].sum() >= 0.97 * counts[end]
        if is_skip or (100 * counts[end] <= counts[inner] and counts[inner] > 0.4 * counts[further]):
            found.append(float(scores[end]))
    return found


def _among_scores(values: Array, counts: Array) -> list[float]:
    gaps, middle_half = np.diff(values), values[3 * len(values) // 4] - values[len(values) // 4]
    is_seamless = max(gaps[:AT_EACH_END].max(), gaps[-AT_EACH_END:].max()) < middle_half / 2
    if is_seamless and not values[0] < 0 <= values[min(AT_EACH_END, len(values) - 1)]:
        return []
    codes = _codes_among_scores(values, counts)
    rest = ~np.isin(values, codes)
    return [*codes, *_wild(values[rest], counts[rest])]


def _codes_among_scores(values: Array, counts: Array) -> list[float]:
    """A usual code two SDs beyond all other scores, or below zero where no other score is."""
    ends = np.unique(np.concatenate([values[:AT_EACH_END], values[-AT_EACH_END:]])).tolist()
    codes = [value for value in ends if looks_like_code(value)]
    if not codes or len(values) - len(codes) < 2:
        return []
    rest = ~np.isin(values, codes)
    scores, weights = values[rest], counts[rest]
    sd = np.sqrt(np.cov(scores, fweights=weights, ddof=0))
    found = []
    for code in codes:
        distance, tail = (
            max(code - scores[-1], scores[0] - code),
            scores[-AT_EACH_END:] if code > scores[0] else scores[:AT_EACH_END],
        )
        # Gaps widen towards the end of a tail, where one score may stray far. Several equal ones do not.
        usual_gap = np.diff(tail).mean() * (4 if counts[values == code] == 1 else 1)
        is_below_zero = code < 0 <= scores[0] and code + 1 not in codes
        if distance > 1.5 * usual_gap and (distance > 2 * sd or is_below_zero):
            found.append(code)
    return found


def _wild(values: Array, counts: Array) -> list[float]:
    """Values beyond a gap three times as wide as all the scores before it, or 20 times in a long tail."""
    if len(values) <= AT_EACH_END:
        return []
    found = []
    for sign in 1, -1:
        ordered, cumulative = sign * values[::sign], np.cumsum(counts[::sign])
        low, median, high = ordered[np.searchsorted(cumulative, cumulative[-1] * np.array([0.1, 0.5, 0.9]))]
        times = 20 if high - median > 1.8 * (median - low) else 3
        for first in range(max(len(values) - AT_EACH_END, AT_EACH_END), len(values)):
            if ordered[first] - ordered[first - 1] > times * (ordered[first - 1] - ordered[2]):
                found += (sign * ordered[first:]).tolist()
                break
    return found
