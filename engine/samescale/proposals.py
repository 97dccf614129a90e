"""Factors and occasions, proposed from the names of the columns."""

import re
from collections.abc import Sequence


def n_shared(first: Sequence[str], second: Sequence[str]) -> int:
    """How many letters or parts the two open with alike."""
    differing = (position for position, (one, other) in enumerate(zip(first, second)) if one != other)
    return next(differing, min(len(first), len(second)))


def propose_factors(names: Sequence[str]) -> dict[str, list[str]]:
    """One factor for each stem that three or more names share: anx1, anx2, anx3r."""
    by_stem: dict[str, list[str]] = {}
    for name in names:
        if match := re.fullmatch(r"(.*?\w)[\W_]*\d+[\W_]*[a-z]?", name, re.IGNORECASE) or re.fullmatch(
            r"(.+?)\s*\[.+\]", name
        ):
            by_stem.setdefault(match[1].rstrip("_").casefold(), []).append(name)
    return {items[0][: len(stem)][:40]: items for stem, items in by_stem.items() if len(items) > 2 and stem}


_EARLY = ("pre", "before", "base", "first", "start")
_LATE = ("post", "after", "second", "end", "del", "follow", "fu")


def timing(label: str) -> int:
    """Orders the names of occasions: "before" comes ahead of "wave 2", and "after" behind it."""
    words = (*_EARLY, "", *_LATE)
    return next(
        (rank for rank, word in enumerate(words) if word and label.casefold().startswith(word)), len(_EARLY)
    )


def _parts(name: str) -> list[str]:
    return re.findall(r"\d+|[A-Z][a-z]+|[A-Z]+(?![a-z])|[^\W\d_A-Z]+", name)


def match_occasions(items: Sequence[str], names: Sequence[str]) -> dict[str, list[str]]:
    """The occasions whose columns differ from every one of `items` in the same single part of the name."""
    found: dict[tuple[str, str], dict[str, str]] = {}
    for item in items:
        own = _parts(item)
        for name in (name for name in names if name not in items):
            other = _parts(name)
            start = n_shared(own, other)
            end = n_shared(own[start:][::-1], other[start:][::-1])
            was, now = ("".join(parts[start : len(parts) - end]) for parts in (own, other))
            if start + end and len(own) - start - end <= 1 and 1 <= len(other) - start - end <= 2:
                before = own[start - 1] if start else ""
                marker = before if now.isdigit() and was and before.isalpha() and len(before) < 5 else ""
                found.setdefault((marker + was, marker + now), {})[item] = name
    matches = {key: columns for key, columns in found.items() if len(columns) >= max(2, 0.6 * len(items))}
    if not matches:
        return {}
    first = max(matches, key=lambda key: len(matches[key]))[0]
    later = sorted((now for was, now in matches if was == first), key=timing)
    return {
        first or "first": list(items),
        **{now: [matches[first, now].get(item, "") for item in items] for now in later},
    }


_STAMP = re.compile(
    r"(?i:pre|post)(?i:[_ -]?test)?|(?i:before|after|baseline|base|delayed|del|follow[_ -]?up|fu)"
    r"|(?:(?<![a-z])[tw]|(?<![A-Z])[TW]|(?i:time|wave|visit|week|month|year|session))[_ .]?[0-9]{1,4}"
)


def _without(name: str, stamp: re.Match[str]) -> str:
    return "_".join(filter(None, (name[: stamp.start()].strip("_.- "), name[stamp.end() :].strip("_.- "))))


def propose_occasions(names: Sequence[str]) -> dict[str, list[str]]:
    """Each occasion's columns, from names that differ only in a word for the time: pre and post, or t1 and t2.

    The items are those of the first occasion that come again. Where one is absent later, its column is "".
    """
    by_stamp: dict[str, dict[str, str]] = {}
    spelled: dict[tuple[str, str], str] = {}  # the stamp as each column has it
    for name in names:
        for stamp in _STAMP.finditer(name):
            if item := _without(name, stamp).casefold():
                by_stamp.setdefault(stamp[0].casefold(), {})[item] = name
                spelled[stamp[0].casefold(), item] = stamp[0]
    order = sorted(by_stamp, key=lambda label: (timing(label), int(re.sub(r"\D", "", label) or 0)))
    by_stamp["first"] = {name.casefold(): name for name in names}  # q1 and q1_post
    proposals: list[dict[str, list[str]]] = []
    for start, first in [*enumerate(order, 1), (0, "first")]:
        later = [label for label in order[start:] if len(by_stamp[label].keys() & by_stamp[first].keys()) > 1]
        items = [item for item in by_stamp[first] if any(item in by_stamp[label] for label in later)]
        if items:
            proposals.append(
                {
                    spelled.get((t, items[0]), t): [by_stamp[t].get(item, "") for item in items]
                    for t in (first, *later)
                }
            )
    return max(proposals, key=lambda own: sum(len(set(each) - {""}) for each in own.values()), default={})


def factors_over_time(items: Sequence[str], occasion: str) -> dict[str, list[str]]:
    """Factors for all the `items` of one `occasion`, named without it. Names that suggest none make one."""
    bare = {}
    for item in items:
        stamps = [stamp for stamp in _STAMP.finditer(item) if stamp[0].casefold() == occasion.casefold()]
        bare[_without(item, stamps[-1]) if stamps else item] = item
    factors = {name: [bare[each] for each in own] for name, own in propose_factors(list(bare)).items()}
    return factors if sum(map(len, factors.values())) == len(items) else {"Factor 1": list(items)}
