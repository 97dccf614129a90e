"""Changes to an analysis that one click can make. Each returns a new analysis."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial, reduce
from itertools import chain, count
from typing import Any

from samescale.analysis import (
    TESTS_OF_THE_SEARCH,
    Analysis,
    Cfa,
    CodebookEntry,
    Edit,
    Exploration,
    Filter,
    Free,
    FreeItem,
    GroupCovariance,
    Irt,
    MethodOptions,
    Model,
    Moderation,
    Names,
    Regrouping,
    regrouped,
)
from samescale.messages import InputError, counted
from samescale.remedies import Change


def set_options(analysis: Analysis, kind: type[MethodOptions], **changes: Any) -> Analysis:
    return analysis.with_options(analysis.options(kind).changed(**changes))


def with_factors(
    analysis: Analysis, factors: Mapping[str, Sequence[str]], renamed: Mapping[str, str] | None = None
) -> Analysis:
    """New factors, without whatever referred to items that have left the model."""
    items = {item for members in factors.values() for item in members}
    pairs = [pair for pair in analysis.model.residual_covariances if set(pair) <= items]
    in_groups = [pair for pair in analysis.model.group_covariances if set(pair.items) <= items]
    model, renamed = analysis.model, renamed or {}

    def still_there(names: Sequence[str], among: Collection[str]) -> list[str]:
        return [name for old in names if (name := renamed.get(old, old)) in among]

    higher = {
        renamed.get(name, name): still_there(lower, factors) for name, lower in model.second_order.items()
    }
    changed = analysis.with_model(
        factors=factors,
        residual_covariances=pairs,
        group_covariances=in_groups,
        second_order=higher,
        continuous=[item for item in model.continuous if item in items],
        uncorrelated=model.uncorrelated
        if isinstance(model.uncorrelated, bool)
        else still_there(model.uncorrelated, {*factors, *higher}) or False,
    )
    changed = _following_items(changed if items else changed.with_model(from_exploration=False))
    return changed.with_each_method(lambda options: options.for_model(changed.model, renamed))


def _following_items(analysis: Analysis) -> Analysis:
    """With the occasions' columns and the reversals of just those items that it has now."""
    items = analysis.all_items
    if occasions := analysis.model.occasions:
        known = {columns[0]: columns for columns in zip(*occasions.values())}
        rows = [known.get(item, (item, *[""] * (len(occasions) - 1))) for item in items]
        analysis = analysis.with_model(
            occasions={name: [row[t] for row in rows] for t, name in enumerate(occasions)}
        )
    kept = set(items).union(*analysis.model.occasions.values())
    return analysis.with_data(reverse=[item for item in analysis.data.reverse if item in kept])


def explore(analysis: Analysis, columns: Sequence[str] = ()) -> Analysis:
    """These columns or, given none, the model's items. A later occasion's column stands for its item."""
    data = analysis.data
    others = {*data.group_columns, data.occasion, data.id, data.weight, data.cluster, data.stratum}
    items = dict.fromkeys(_item_of(analysis, column) for column in columns if column not in others)
    options = analysis.options(Exploration).changed(items=tuple(items) or None)
    return _following_items(analysis.changed(exploration=options))


def stop_exploring(analysis: Analysis) -> Analysis:
    return _following_items(analysis.changed(exploration=None))


def stop_exploring_items(analysis: Analysis, items: Sequence[str]) -> Analysis:
    left = [item for item in analysis.explored_items if item not in items]
    return explore(analysis, left) if left else stop_exploring(analysis)


def with_explored_factors(analysis: Analysis, factors: Mapping[str, Names], backwards: Names) -> Analysis:
    """The exploration stays as it is, for the write-up to report. `backwards` run against their factors as they
    are scored now."""
    plain = analysis.with_model(second_order={}, uncorrelated=False)
    changed = with_factors(explore(plain, analysis.explored_items), factors)
    return toggle_reverse(changed, backwards).with_model(from_exploration=True)


def factor_count_remedy(count: int | None) -> Change:
    label = f"Try {counted(count, 'factor')}" if count else "Let parallel analysis decide"
    return Change(label, partial(set_options, kind=Exploration, factors=count), "change the number of factors")


def with_second_order(
    analysis: Analysis, higher: Mapping[str, Sequence[str]], renamed: Mapping[str, str] | None = None
) -> Analysis:
    return with_factors(analysis.with_model(second_order=higher), analysis.model.factors, renamed)


def without_structure(analysis: Analysis) -> Analysis:
    """With plain correlated factors."""
    return with_second_order(analysis.with_model(uncorrelated=False), {})


def rename_factor(analysis: Analysis, old: str, new: str) -> Analysis:
    """Of either order. A name that is empty or taken changes nothing."""
    model = analysis.model
    if not new or new in model.indicators:
        return analysis
    factors = {new if name == old else name: items for name, items in model.factors.items()}
    return with_factors(analysis, factors, {old: new})


def remove_factor(analysis: Analysis, factor: str) -> Analysis:
    """Of either order. Without their general factor, the specific ones correlate again."""
    model = analysis.model
    if factor in model.second_order:
        return with_second_order(
            analysis, {name: lower for name, lower in model.second_order.items() if name != factor}
        )
    changed = with_factors(analysis, {name: items for name, items in model.factors.items() if name != factor})
    if not changed.model.items:
        return without_structure(changed)
    if factor == general_factor(model):
        wording = wording_factor(changed)
        return set_uncorrelated(changed, [wording] if wording else False)
    return changed


def put_under(analysis: Analysis, factor: str, higher: str) -> Analysis:
    """It leaves any other second-order factor, and is no longer uncorrelated."""
    model = analysis.model
    members = {name: [own for own in lower if own != factor] for name, lower in model.second_order.items()}
    members[higher] = [name for name in model.factors if name == factor or name in members[higher]]
    if isinstance(model.uncorrelated, tuple):
        analysis = set_uncorrelated(analysis, [name for name in model.uncorrelated if name != factor])
    return with_second_order(analysis, members)


def take_from_under(analysis: Analysis, factor: str, higher: str) -> Analysis:
    members = analysis.model.second_order
    return with_second_order(analysis, {**members, higher: [own for own in members[higher] if own != factor]})


def set_uncorrelated(analysis: Analysis, uncorrelated: bool | Sequence[str]) -> Analysis:
    return analysis.with_model(uncorrelated=uncorrelated or False)


def unused_name(model: Model, name: str) -> str:
    names = chain([name], (f"{name} {number}" for number in count(2)))
    return next(own for own in names if own not in model.indicators and own not in model.items)


def general_factor(model: Model) -> str | None:
    """The widest factor, if it has most of the items of each of two others or more."""
    widest = max(model.factors, key=lambda name: len(model.factors[name]), default="")
    own = set(model.factors.get(widest, ()))
    inside = [
        name
        for name, items in model.factors.items()
        if len(items) < len(own) and 2 * len(own.intersection(items)) > len(items)
    ]
    return widest if len(inside) > 1 else None


def wording_factor(analysis: Analysis) -> str | None:
    """An uncorrelated factor of reversed items, which all have a factor of their own as well."""
    model, general = analysis.model, general_factor(analysis.model)
    for name, items in reversed(model.factors.items()):
        others = {item for other, own in model.factors.items() if other not in (name, general) for item in own}
        if items and model.is_uncorrelated(name) and set(items) <= others.intersection(analysis.data.reverse):
            return name
    return None


def _content_factors(analysis: Analysis) -> list[str]:
    """Those with items, but for a general and a wording factor."""
    special = general_factor(analysis.model), wording_factor(analysis)
    return [name for name, items in analysis.model.factors.items() if items and name not in special]


def add_second_order(analysis: Analysis) -> Analysis:
    """Over all factors that covary and stand under no other. It takes the place of a general factor."""
    if len(_content_factors(analysis)) < 3:
        raise InputError("A second-order factor needs at least three factors with items. Add those first.")
    if general := general_factor(analysis.model):
        analysis = remove_factor(analysis, general)
    if analysis.model.uncorrelated is True:
        analysis = set_uncorrelated(analysis, list(filter(None, [wording_factor(analysis)])))
    model = analysis.model
    lower = [name for name in model.top_factors if name in model.factors and not model.is_uncorrelated(name)]
    return with_second_order(analysis, {**model.second_order, unused_name(model, "general"): lower})


def add_general_factor(analysis: Analysis) -> Analysis:
    """The bifactor model. It takes the place of any second-order factor. A general factor that is there
    already gets all items."""
    if len(_content_factors(analysis)) < 2:
        raise InputError("A general factor needs at least two factors with items. Add those first.")
    model = analysis.with_model(second_order={}).model
    name = general_factor(model) or unused_name(model, "general")
    changed = analysis.with_model(second_order={}, uncorrelated=True)
    return with_factors(changed, {name: (), **model.factors} | {name: model.items})


def add_wording_factor(analysis: Analysis) -> Analysis:
    """For the reversed items. It covaries with no other factor. One that is there already gets them all."""
    model = analysis.model
    items = [item for item in model.items if item in analysis.data.reverse]
    if len(items) < 3:
        are_reversed = ("none is", "only one is", "only two are")[len(items)]
        raise InputError(
            f"A wording factor needs at least three reversed items, and {are_reversed} ticked under Reverse."
            + (" For two, add a residual covariance between them." if len(items) == 2 else "")
        )
    name = wording_factor(analysis) or unused_name(model, "wording")
    content = [set(own) for other, own in model.factors.items() if other != name]
    if set(items) in content or len(items) == len(model.items):
        raise InputError(
            "The reversed items make up a whole scale, so their wording cannot be told from what they measure."
        )
    changed = with_factors(analysis, {**model.factors, name: items})
    if model.is_uncorrelated(name):
        return changed
    return set_uncorrelated(changed, [*filter(model.is_uncorrelated, model.indicators), name])


def set_continuous(analysis: Analysis, items: Sequence[str], is_continuous: bool) -> Analysis:
    others = [item for item in analysis.model.continuous if item not in items]
    return analysis.with_model(continuous=[*others, *items] if is_continuous else others)


def regroup(analysis: Analysis, new_name: Regrouping) -> Analysis:
    """With the settings that name groups following those groups."""
    changed = analysis.with_model(group_covariances=regrouped(analysis.model.group_covariances, new_name))
    return changed.with_each_method(lambda options: options.for_groups(new_name))


def with_group(analysis: Analysis, column: str | None, sheets: Names | None = None) -> Analysis:
    """Another group column, or other `sheets`, without the choices that named the old groups. Any occasions
    stay, unless that column held them."""
    if column is not None and column == analysis.data.occasion:
        analysis = without_occasions(analysis)
    data, in_rows = analysis.data, analysis.data.of_occasions
    changed = analysis.with_data(
        group=column, bands=(), reference=None, groups=None, group_names={}, occasions=None, occasion_names={}
    )
    if sheets is not None:
        changed = changed.with_data(sheets=sheets)
    if data.occasion and changed.data.has_groups:
        changed = changed.with_data(occasions=in_rows.groups, occasion_names=in_rows.group_names)
    elif data.occasion:
        changed = changed.with_data(groups=in_rows.groups, group_names=in_rows.group_names)
    changed = regroup(changed, lambda _: None)
    changed = changed.with_data(codebook=portable_codebook(analysis))
    changed = with_covariates(changed, changed.covariates) if changed.covariates else changed
    return remove_item(changed, column) if column else changed


def without_occasions(analysis: Analysis) -> Analysis:
    changed = regroup(analysis, lambda _: None).with_model(occasions={})
    if not analysis.data.has_groups:
        changed = changed.with_data(reference=None, groups=None, group_names={})
    return changed.with_data(
        occasion=None, occasions=None, occasion_names={}, codebook=portable_codebook(analysis)
    )


def on_occasions(analysis: Analysis, edit: Callable[[Analysis], Analysis]) -> Analysis:
    """Makes an `edit` that is written for groups to the occasions in rows."""
    data = analysis.data
    if not data.has_groups:
        return edit(analysis)
    edited = edit(analysis.changed(data=data.of_occasions))
    return edited.with_data(
        **{
            key: getattr(data, key)
            for key in ("group", "sheets", "bands", "reference", "groups", "group_names")
        },
        occasions=edited.data.groups,
        occasion_names=edited.data.group_names,
    )


def with_covariates(analysis: Analysis, columns: Sequence[str]) -> Analysis:
    """Without the terms of those that have left. With none, there is no moderation."""
    if not columns:
        return analysis.changed(moderation=None)
    options, known = analysis.options(Moderation), {*columns, ", ".join(analysis.data.group_columns)}
    return analysis.changed(
        moderation=options.changed(
            optional=False,
            by=tuple(dict.fromkeys(columns)),
            categorical=[name for name in options.categorical if name in columns],
            squares=[name for name in options.squares if name in columns],
            interactions=[pair for pair in options.interactions if known.issuperset(pair)],
        )
    )


def remove_covariate(analysis: Analysis, column: str) -> Analysis:
    return with_covariates(analysis, [name for name in analysis.covariates if name != column])


def group_as_covariate(analysis: Analysis, column: str) -> Analysis:
    """The group column's numbers as they are, in place of groups."""
    return with_covariates(with_group(analysis, None), [*analysis.covariates, column])


def set_categorical(analysis: Analysis, column: str, is_categorical: bool) -> Analysis:
    """Categories have no square."""
    options = analysis.options(Moderation)
    others = [name for name in options.categorical if name != column]
    if not is_categorical:
        return analysis.changed(moderation=options.changed(categorical=others))
    squares = [name for name in options.squares if name != column]
    return analysis.changed(moderation=options.changed(categorical=[*others, column], squares=squares))


def grouped_by(analysis: Analysis) -> str:
    """As a codebook entry's `column` names it."""
    return ", ".join(analysis.data.group_columns) or analysis.data.occasion or "occasions"


def portable_codebook(analysis: Analysis) -> list[CodebookEntry]:
    """For use with other groups: an entry for some groups says which column those are of."""
    return [
        entry.changed(column=entry.column or grouped_by(analysis)) if entry.groups else entry
        for entry in analysis.data.codebook
    ]


def with_occasion_column(analysis: Analysis, column: str, identifier: str) -> Analysis:
    """Occasions in rows. If that column held the groups, their names and settings carry over."""
    if column == analysis.data.group:
        analysis = without_occasions(analysis) if analysis.has_occasions else analysis
        return analysis.with_data(group=None, occasion=column, id=identifier)
    if column in analysis.data.group_columns:  # it was crossed with the groups
        others = [name for name in analysis.data.group_columns if name != column]
        analysis = with_group(analysis, next(iter(others), None))
        analysis = analysis.with_data(group=others) if len(others) > 1 else analysis
    if column != analysis.data.occasion:
        analysis = remove_item(without_occasions(analysis), column)
    return analysis.with_data(occasion=column, id=identifier)


def _item_of(analysis: Analysis, column: str) -> str:
    return next((row[0] for row in zip(*analysis.model.occasions.values()) if column in row), column)


def remove_item(analysis: Analysis, column: str) -> Analysis:
    item = _item_of(analysis, column)
    if analysis.exploration and item in (analysis.exploration.items or analysis.unsorted_items):
        analysis = stop_exploring_items(analysis, [item])
    return with_factors(
        analysis, {name: [i for i in items if i != item] for name, items in analysis.model.factors.items()}
    )


def remove_items(analysis: Analysis, columns: Sequence[str]) -> Analysis:
    return reduce(remove_item, columns, analysis)


def toggle_reverse(analysis: Analysis, items: Sequence[str]) -> Analysis:
    current = analysis.data.reverse
    return analysis.with_data(
        reverse=[item for item in dict.fromkeys((*current, *items)) if (item in current) != (item in items)]
    )


def set_reversed(analysis: Analysis, items: Sequence[str], is_reversed: bool) -> Analysis:
    return toggle_reverse(analysis, [item for item in items if (item in analysis.data.reverse) != is_reversed])


def with_edits(analysis: Analysis, cells: Sequence[tuple[int, str]], value: str) -> Analysis:
    """`cells` are (data row from 1, column)."""
    edits = {(edit.row, edit.column): edit for edit in analysis.data.edits}
    edits |= {(row, column): Edit(row=row, column=column, value=value) for row, column in cells}
    return analysis.with_data(edits=list(edits.values()))


def with_entries(analysis: Analysis, entries: Sequence[CodebookEntry]) -> Analysis:
    """An entry for the same items and groups as the last one joins it, so that the codebook stays short."""
    codebook = list(analysis.data.codebook)
    for entry in entries:
        if codebook and _scope(codebook[-1]) == _scope(entry):
            codebook[-1] = _joined(codebook[-1], entry)
        else:
            codebook.append(entry)
    return analysis.with_data(codebook=codebook)


def _scope(entry: CodebookEntry) -> tuple[object, ...]:
    return entry.items, entry.groups, entry.column, entry.accept


def _joined(first: CodebookEntry, second: CodebookEntry) -> CodebookEntry:
    def as_text(value: float | str) -> str:
        return value.casefold() if isinstance(value, str) else f"{value:.15g}"

    listed = {as_text(value) for value in (*second.scores, *second.missing)}
    missing = [*(value for value in first.missing if as_text(value) not in listed), *second.missing]
    if second.otherwise is not None:
        return second.changed(missing=missing)
    scores = {value: score for value, score in first.scores.items() if as_text(value) not in listed}
    return first.changed(scores=scores | second.scores, missing=missing)


def without_entries(analysis: Analysis, items: Sequence[str], group: str | None = None) -> Analysis:
    """These items go back to the proposed entries or, in one group, to everybody's."""
    kept = []
    for entry in analysis.data.codebook:
        if group is not None and group not in (entry.groups or ()):
            kept.append(entry)
            continue
        if others := [item for item in entry.items or analysis.all_items if item not in items]:
            kept.append(entry.changed(items=others))
        own = [item for item in entry.items or analysis.all_items if item in items]
        if own and group is not None and (groups := [other for other in entry.groups or () if other != group]):
            kept.append(entry.changed(items=own, groups=groups))
    return analysis.with_data(codebook=kept)


def entry_remedy(label: str, *entries: CodebookEntry) -> Change:
    return Change(label, partial(with_entries, entries=entries), undo_text="change the codebook")


def _with_filter(analysis: Analysis, column: str, change: Callable[[Filter], Filter]) -> Analysis:
    rule = next((rule for rule in analysis.data.filters if rule.column == column), Filter(column=column))
    others = [other for other in analysis.data.filters if other is not rule]
    return analysis.with_data(filters=[*others, change(rule)])


def exclude_values(analysis: Analysis, column: str, values: Sequence[str]) -> Analysis:
    return _with_filter(analysis, column, lambda rule: rule.changed(exclude=[*rule.exclude, *values]))


def require_minimum(analysis: Analysis, column: str, minimum: float) -> Analysis:
    return _with_filter(analysis, column, lambda rule: rule.changed(minimum=minimum))


def treat_as_valid(analysis: Analysis, values: Sequence[float | str]) -> Analysis:
    return analysis.with_data(valid_values=(*analysis.data.valid_values, *values))


def uncovary(analysis: Analysis, items: tuple[str, str]) -> Analysis:
    model = analysis.model
    return analysis.with_model(
        residual_covariances=[pair for pair in model.residual_covariances if set(pair) != set(items)],
        group_covariances=[pair for pair in model.group_covariances if set(pair.items) != set(items)],
    )


def covary(analysis: Analysis, items: tuple[str, str], group: str | None = None) -> Analysis:
    """Let two residuals covary in all groups, or in `group` and wherever single groups have it already."""
    others = uncovary(analysis, items).model
    if group is None:
        return analysis.changed(
            model=others.changed(residual_covariances=[*others.residual_covariances, items])
        )
    earlier = [pair for pair in analysis.model.group_covariances if set(pair.items) == set(items)]
    groups = dict.fromkeys([*(name for pair in earlier for name in pair.groups), group])
    added = GroupCovariance(items=items, groups=tuple(groups))
    return analysis.changed(model=others.changed(group_covariances=[*others.group_covariances, added]))


def cross_load(analysis: Analysis, item: str, factor: str) -> Analysis:
    factors = analysis.model.factors
    return with_factors(analysis, {**factors, factor: tuple(dict.fromkeys((*factors.get(factor, ()), item)))})


def free_parameter(
    analysis: Analysis, parameter: Free, groups: Names | None, shown: Sequence[Free]
) -> Analysis:
    """A click on the CFA board, which leaves the parameter free in `groups`: in all for None, in none for ().

    The first click takes over from the search, keeping what the board had `shown` as free.
    """
    options = analysis.options(Cfa)

    def is_clicked(free: Free) -> bool:
        same = (free.kind, free.item) == (parameter.kind, parameter.item)
        return same and free.factor in (None, parameter.factor)

    before = list(shown if options.search else options.free)
    free = [other for other in before if not is_clicked(other)]
    free += _now_free(parameter, groups, [other for other in before if is_clicked(other)])
    if parameter.kind == "loading" and groups != ():
        # Where two lines differ in slope, where they cross is arbitrary: the intercept is freed too.
        intercepts = [other for other in free if (other.kind, other.item) == ("intercept", parameter.item)]
        named = [other.groups for other in intercepts]
        wider = (
            None
            if groups is None or None in named
            else tuple(dict.fromkeys(chain(*filter(None, named), groups)))
        )
        free = [other for other in free if other not in intercepts]
        free += _now_free(Free(kind="intercept", item=parameter.item), wider, intercepts)
    return set_options(analysis, Cfa, search=False, free=free)


def _now_free[Freed: (Free, FreeItem)](
    setting: Freed, groups: Names | None, before: Sequence[Freed]
) -> list[Freed]:
    """The settings that leave it free in `groups`. Those that the search had freed `before` stay its choice."""
    found = next((other for other in before if other.by_search), None)
    if groups is None:
        return [found if found and found.groups is None else setting]
    by_search = [group for group in groups if found and group in (found.groups or ())]
    by_analyst = [group for group in groups if group not in by_search]
    return [
        setting.changed(groups=own, by=by)
        for own, by in ((by_search, "search"), (by_analyst, "analyst"))
        if own
    ]


def free_item(
    analysis: Analysis, item: str, groups: Names | None, scale: Names, shown: Sequence[FreeItem]
) -> Analysis:
    """The same on the IRT board of `scale`. Its last anchor stays, since something must link the groups."""
    options = analysis.options(Irt)
    before = list(options.free)
    if not set(scale) <= set(options.given_anchors):
        before = [*(other for other in before if other.item not in scale), *shown]
    free = [other for other in before if other.item != item]
    free += _now_free(FreeItem(item=item), groups, [other for other in before if other.item == item])
    if set(scale) <= {other.item for other in free if other.groups is None}:
        return analysis
    # Given anchors would bring the one-at-a-time tests, which take longer than all that the click changes.
    tests = TESTS_OF_THE_SEARCH if options.tests == "auto" and not options.given_anchors else options.tests
    anchors = tuple(dict.fromkeys([*options.given_anchors, *scale]))
    return set_options(analysis, Irt, anchors=anchors, free=free, tests=tests)


def search_remedy(kind: type[MethodOptions], label: str = "Return to the automatic search") -> Change:
    def search_again(analysis: Analysis) -> Analysis:
        return analysis.with_options(analysis.options(kind).searching())

    return Change(label, search_again, undo_text="search automatically")


EXPLORE = Change("Explore the structure", explore, undo_text="explore the structure")


def removal_remedy(column: str) -> Change:
    return Change(f"Remove {column}", partial(remove_item, column=column))
