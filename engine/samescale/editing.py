"""Changes to an analysis that one click can make. Each returns a new analysis."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from samescale.analysis import Analysis, Cfa, Edit, Free, Irt, Names
from samescale.messages import Remedy


def with_cfa(analysis: Analysis, **changes: Any) -> Analysis:
    cfa, irt = analysis.methods()
    return analysis.changed(cfa=(cfa or Cfa(optional=True)).changed(**changes), irt=irt)


def with_irt(analysis: Analysis, **changes: Any) -> Analysis:
    cfa, irt = analysis.methods()
    return analysis.changed(cfa=cfa, irt=(irt or Irt(optional=True)).changed(**changes))


def with_factors(
    analysis: Analysis, factors: Mapping[str, Sequence[str]], renamed: Mapping[str, str] | None = None
) -> Analysis:
    """New factors, without whatever referred to items that have left the model."""
    items = {item for members in factors.values() for item in members}
    pairs = [pair for pair in analysis.model.residual_covariances if set(pair) <= items]
    changed = analysis.with_model(factors=factors, residual_covariances=pairs)
    if occasions := analysis.model.occasions:
        known = {columns[0]: columns for columns in zip(*occasions.values())}
        rows = [known.get(item, (item, *[""] * (len(occasions) - 1))) for item in changed.model.items]
        changed = changed.with_model(
            occasions={name: [row[t] for row in rows] for t, name in enumerate(occasions)}
        )
    kept = items.union(*changed.model.occasions.values())
    changed = changed.with_data(reverse=[item for item in analysis.data.reverse if item in kept])
    if analysis.cfa:
        free = [f.changed(factor=(renamed or {}).get(f.factor or "", f.factor)) for f in analysis.cfa.free]
        changed = with_cfa(
            changed, free=[f for f in free if f.item in (factors.get(f.factor, ()) if f.factor else items)]
        )
    if analysis.irt and analysis.irt.anchors != "auto":
        changed = with_irt(changed, anchors=[item for item in analysis.irt.anchors if item in items] or "auto")
    return changed


def with_group(analysis: Analysis, column: str | None) -> Analysis:
    """Another group column, without the choices that named the old one's groups."""
    changed = analysis.with_data(group=column, reference=None, groups=None, group_names={}).with_model(
        occasions={}
    )
    changed = with_irt(changed, fixed_sd={}) if analysis.irt else changed
    return remove_item(changed, column) if column else changed


def remove_item(analysis: Analysis, column: str) -> Analysis:
    item = next((row[0] for row in zip(*analysis.model.occasions.values()) if column in row), column)
    return with_factors(
        analysis, {name: [i for i in items if i != item] for name, items in analysis.model.factors.items()}
    )


def toggle_reverse(analysis: Analysis, *items: str) -> Analysis:
    current = analysis.data.reverse
    return analysis.with_data(
        reverse=[item for item in dict.fromkeys((*current, *items)) if (item in current) != (item in items)]
    )


def with_edits(analysis: Analysis, cells: Sequence[tuple[int, str]], value: str) -> Analysis:
    """`cells` are (data row from 1, column)."""
    edits = {(edit.row, edit.column): edit for edit in analysis.data.edits}
    edits |= {(row, column): Edit(row=row, column=column, value=value) for row, column in cells}
    return analysis.with_data(edits=list(edits.values()))


def covary(analysis: Analysis, first: str, second: str) -> Analysis:
    others = [pair for pair in analysis.model.residual_covariances if set(pair) != {first, second}]
    return analysis.with_model(residual_covariances=[*others, (first, second)])


def cross_load(analysis: Analysis, item: str, factor: str) -> Analysis:
    factors = analysis.model.factors
    return with_factors(analysis, {**factors, factor: tuple(dict.fromkeys((*factors.get(factor, ()), item)))})


def toggle_release(analysis: Analysis, clicked: Free, shown: Sequence[Free]) -> Analysis:
    """A click on the CFA board. The first takes over from the search, keeping what it had released."""
    options = analysis.methods()[0] or Cfa()

    def is_clicked(free: Free) -> bool:
        return (free.kind, free.item) == (clicked.kind, clicked.item) and free.factor in (None, clicked.factor)

    free = list(shown if options.search else options.free)
    if any(map(is_clicked, free)):
        free = [other for other in free if not is_clicked(other)]
    else:
        free.append(clicked)
        if clicked.kind == "loading":
            free.append(Free(kind="intercept", item=clicked.item))
    return with_cfa(analysis, search=False, free=list(dict.fromkeys(free)))


def toggle_anchor(analysis: Analysis, item: str, scale: Names, shown: Names) -> Analysis:
    """A click on the IRT board. The last anchor of a scale stays, since something must link the groups."""
    given = (analysis.methods()[1] or Irt()).anchors
    anchors = [] if given == "auto" else list(given)
    if not set(anchors) & set(scale):
        anchors += shown
    anchors = [other for other in anchors if other != item] if item in anchors else [*anchors, item]
    return with_irt(analysis, anchors=anchors) if set(anchors) & set(scale) else analysis


def search_again(analysis: Analysis, method: str) -> Analysis:
    return with_cfa(analysis, search=True, free=()) if method == "CFA" else with_irt(analysis, anchors="auto")


def _set_cfa_option(analysis: Analysis, key: str, value: str) -> Analysis:
    return with_cfa(analysis, **{key: value})


REMEDIES: dict[str, Callable[..., Analysis]] = {
    "missing": lambda a, *codes: a.with_data(
        missing_codes=tuple(dict.fromkeys((*(a.data.missing_codes or ()), *codes)))
    ),
    "valid": lambda a, *values: a.with_data(valid_values=(*a.data.valid_values, *values)),
    "reverse": toggle_reverse,
    "remove-item": remove_item,
    "covary": covary,
    "cross-load": cross_load,
    "search": search_again,
    "cfa-option": _set_cfa_option,
    "toggle-release": toggle_release,
    "toggle-anchor": toggle_anchor,
}


def apply(analysis: Analysis, remedy: Remedy) -> Analysis:
    return REMEDIES[remedy.action](analysis, *remedy.arguments)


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


def _parts(name: str) -> list[str]:
    return re.findall(r"\d+|[A-Z][a-z]+|[A-Z]+(?![a-z])|[^\W\d_A-Z]+", name)


def match_occasions(items: Sequence[str], names: Sequence[str]) -> dict[str, list[str]]:
    """The occasions whose columns differ from every one of `items` in the same single part of the name."""
    found: dict[tuple[str, str], dict[str, str]] = {}
    for item in items:
        own = _parts(item)
        for name in (name for name in names if name not in items):
            other = _parts(name)
            start = len(os.path.commonprefix([own, other]))
            end = len(os.path.commonprefix([own[start:][::-1], other[start:][::-1]]))
            was, now = ("".join(parts[start : len(parts) - end]) for parts in (own, other))
            if start + end and len(own) - start - end <= 1 and 1 <= len(other) - start - end <= 2:
                marker = own[start - 1] if start and now.isdigit() and len(own[start - 1]) < 5 and was else ""
                found.setdefault((marker + was, marker + now), {})[item] = name
    matches = {key: columns for key, columns in found.items() if len(columns) >= max(2, 0.6 * len(items))}
    if not matches:
        return {}
    first = max(matches, key=lambda key: len(matches[key]))[0]

    def timing(label: str) -> int:
        return next(
            (
                rank
                for rank, word in enumerate((*_EARLY, "", *_LATE))
                if word and label.casefold().startswith(word)
            ),
            len(_EARLY),
        )

    later = sorted((now for was, now in matches if was == first), key=timing)
    return {
        first or "first": list(items),
        **{now: [matches[first, now].get(item, "") for item in items] for now in later},
    }
