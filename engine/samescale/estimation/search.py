"""The search for items that break invariance, shared by CFA and IRT."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from samescale.estimation.hypotheses import ChiSquare

Fit = TypeVar("Fit")
Key = TypeVar("Key", bound=Hashable)

# Rival explanations whose statistics differ by less than this are about equally well supported.
TOO_CLOSE = 2.0


@dataclass(frozen=True)
class Step(Generic[Fit, Key]):
    released: Key
    test: ChiSquare
    threshold: float
    fit: Fit
    rivals: tuple[Key, ...]  # releasing one of these would have done about as well


@dataclass(frozen=True)
class Path(Generic[Fit, Key]):
    steps: tuple[Step[Fit, Key], ...]
    final: Fit
    unresolved: tuple[Key, ...]  # still significant at the end, but not released


def significant(tests: Mapping[Key, ChiSquare], alpha: float) -> tuple[list[Key], float]:
    """The keys that pass Holm's threshold for the strongest test, strongest first, and that threshold."""
    valid = [key for key, test in tests.items() if test.valid]
    threshold = alpha / max(len(valid), 1)
    passed = [key for key in valid if tests[key].p < threshold]
    return sorted(passed, key=lambda key: tests[key].strength, reverse=True), threshold


def search(
    fit: Fit,
    test: Callable[[Fit], Mapping[Key, ChiSquare]],
    may_release: Callable[[Fit, Key], bool],
    release: Callable[[Fit, Key], Fit],
    alpha: float,
) -> Path[Fit, Key]:
    """Release the worst tied parameter and refit, until none that may be released passes the threshold."""
    steps: list[Step[Fit, Key]] = []
    tests = test(fit)
    passed, threshold = significant(tests, alpha)
    while allowed := [key for key in passed if may_release(fit, key)]:
        worst = allowed[0]
        fit = release(fit, worst)
        after = test(fit)
        still, next_threshold = significant(after, alpha)
        close = [
            key
            for key in passed
            if key != worst
            and tests[key].df == tests[worst].df
            and abs(tests[worst].chi2 - tests[key].chi2) < TOO_CLOSE
        ]
        rivals = tuple(key for key in close if key in after and not after[key].p < alpha)
        steps.append(Step(worst, tests[worst], threshold, fit, rivals))
        tests, passed, threshold = after, still, next_threshold
    return Path(tuple(steps), fit, tuple(passed))


def majority_stays(members: Sequence[int], released: Collection[int]) -> bool:
    return 2 * sum(item not in released for item in members) > len(members)
