"""The path diagram: factors on the left, behind them any second-order ones, their items in a column, and any
general or wording factor on the right."""

import textwrap
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np
lazy from matplotlib import rcParams
lazy from matplotlib.patches import Ellipse, Rectangle

from samescale.analysis import Model
from samescale.report.document import Figure
from samescale.report.names import clipped, short_names

if TYPE_CHECKING:
    import matplotlib.axes
    import matplotlib.figure

MOST_ITEMS = 64
MOST_CORRELATED = 6  # factors whose correlations fit beside their arcs
LETTER = 0.0088  # inches for each point of font size
Point = tuple[float, float]
Factors = Mapping[str, Sequence[str]]


def path_diagram(
    model: Model,
    names: Mapping[str, str] | None = None,
    figures: Mapping[tuple[str, str], str] | None = None,
    released: Collection[str] = (),
    note: str = "",
    width: float = 5.6,
) -> Figure:
    """`figures` label the (factor, item) and (second-order factor, factor) arrows, and the (factor, factor)
    arcs. A very large model shows the items that have the same factors as one box."""
    factors: Factors = {name: items for name, items in model.factors.items() if items}
    higher = {name: [own for own in lower if own in factors] for name, lower in model.second_order.items()}
    higher = {name: lower for name, lower in higher.items() if lower and name not in factors}
    lower = {factor for members in higher.values() for factor in members}
    top = [name for name in (*factors, *higher) if name not in lower]
    covarying = [name for name in top if not model.is_uncorrelated(name)]
    alone = [name for name in top if name in factors and (name not in covarying or len(covarying) == 1)]
    on_right = _crossing_factors(factors, alone)
    shown = dict(names or short_names(model.items))
    pairs = [*model.residual_covariances, *(pair.items for pair in model.group_covariances)]
    figures = dict(figures or {})
    if len(model.items) > MOST_ITEMS:
        factors, shown = _in_boxes(factors, model.items)
        pairs, released = [], ()
        figures = {key: text for key, text in figures.items() if key[1] in model.indicators}
    layout = _Layout.of(factors, higher, on_right, shown, width=width, has_arcs=len(covarying) > 1)

    def draw(canvas: matplotlib.figure.Figure) -> None:
        canvas.set_layout_engine("none")
        axes = canvas.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(0, layout.height))
        axes.set_axis_off()
        pen = _Pen(axes, layout)
        for item in layout.rows:
            pen.item(item, shown[item], is_released=item in released)
        for name, items in factors.items():
            pen.factor(name, is_released=name in lower and name in released)
            for item in items:
                pen.loading(name, item, figures.get((name, item), ""))
        for name, members in higher.items():
            pen.factor(name)
            for factor in members:
                pen.second_order_loading(name, factor, figures.get((name, factor), ""))
        for first, second in combinations(covarying, 2):
            text = figures.get((first, second)) or figures.get((second, first), "")
            pen.correlation(first, second, text if len(covarying) <= MOST_CORRELATED else "")
        for first, second in pairs:
            if first in layout.rows and second in layout.rows:
                pen.residual_covariance(first, second)

    return Figure("Path diagram", (width, layout.height), draw, note, detail=len(layout.rows) > 30)


def _in_boxes(factors: Factors, items: Sequence[str]) -> tuple[Factors, dict[str, str]]:
    boxes: dict[tuple[str, ...], list[str]] = {}
    for item in items:
        boxes.setdefault(tuple(name for name, own in factors.items() if item in own), []).append(item)
    shown = {own[0]: f"{len(own)} items" if len(own) > 1 else clipped(own[0]) for own in boxes.values()}
    return {name: [own[0] for key, own in boxes.items() if name in key] for name in factors}, shown


def _crossing_factors(factors: Factors, uncorrelated: Sequence[str]) -> list[str]:
    """Those of the `uncorrelated` factors that cut across the others. A general factor shares most of its items
    with two others or more; the widest goes first, and takes that role from the rest. A wording factor does
    so too, or lies within one other factor."""
    left, crossing = dict(factors), list[str]()
    for name in sorted(uncorrelated, key=lambda name: -len(factors[name])):
        own, others = set(factors[name]), [set(items) for other, items in left.items() if other != name]
        is_shared = len(own & set().union(*others)) > len(own) / 2
        is_general = is_shared and sum(bool(own & items) for items in others) > 1
        is_wording = any(own < items for items in others) and not crossing
        if is_general or is_wording:
            crossing.append(name)
            del left[name]
    return crossing


def _spread(wanted: Mapping[str, float], gap: float, height: float) -> dict[str, float]:
    """Heights near the `wanted` ones, at least `gap` apart and inside the figure."""
    names = sorted(wanted, key=wanted.__getitem__)
    steps = gap * np.arange(len(names))
    lowest = np.maximum.accumulate([wanted[name] - step for name, step in zip(names, steps)] or [0.0])
    return dict(zip(names, (np.clip(lowest, gap / 2, height - gap * (len(names) - 0.5)) + steps).tolist()))


@dataclass(frozen=True, kw_only=True)
class _Columns:
    """As shares of the width."""

    higher: float = 0.0  # the centres of the second-order factors
    factors: float
    radius: float  # of a factor
    widest_box: float
    boxes_end: float

    @classmethod
    def of(cls, *, has_higher: bool, has_right: bool, has_arcs: bool) -> _Columns:
        if has_higher and has_right:
            return cls(higher=0.11, factors=0.34, radius=0.075, widest_box=0.17, boxes_end=0.69)
        if has_higher:
            return cls(higher=0.15, factors=0.45, radius=0.095, widest_box=0.28, boxes_end=0.93)
        if has_right and has_arcs:
            return cls(factors=0.24, radius=0.09, widest_box=0.2, boxes_end=0.66)
        if has_right:
            return cls(factors=0.11, radius=0.095, widest_box=0.25, boxes_end=0.57)
        return cls(factors=0.29, radius=0.125, widest_box=0.34, boxes_end=0.93)


@dataclass(frozen=True, kw_only=True)
class _Layout:
    """In inches."""

    width: float
    height: float
    row: float  # an item's height
    size: float  # of the font, in points
    rows: dict[str, float]
    box: tuple[float, float]  # the items' left and right edge
    on_right: list[str]
    centres: dict[str, Point]
    radii: Point  # of a factor

    @classmethod
    def of(
        cls,
        factors: Factors,
        higher: Factors,
        on_right: list[str],
        shown: Mapping[str, str],
        *,
        width: float,
        has_arcs: bool,
    ) -> _Layout:
        columns = _Columns.of(has_higher=bool(higher), has_right=bool(on_right), has_arcs=has_arcs)
        lower = [factor for members in higher.values() for factor in members]
        on_left = [name for name in dict.fromkeys([*lower, *factors]) if name not in on_right]
        items = list(dict.fromkeys(item for name in (*on_left, *on_right) for item in factors[name]))
        n_stacked = max(len(on_left), len(on_right), len(higher), 1)
        height = min(0.3 + max(0.26 * len(items), 0.55 * n_stacked), 8.0)
        row = min((height - 0.3) / max(len(items), 1), 0.4)
        size = min(8.0, 42 * row)
        top = (height + row * len(items)) / 2
        rows = {item: top - row * (index + 0.5) for index, item in enumerate(items)}
        longest = max(map(len, shown.values()), default=0)
        box = min(0.25 + LETTER * size * longest, columns.widest_box * width)
        spare = (columns.widest_box * width - box) / 2 if on_right else 0.0
        right = columns.boxes_end * width - spare
        gap = min(0.55, height / n_stacked)
        centres: dict[str, Point] = {}
        for side, x in (on_left, columns.factors), (on_right, 0.985 - columns.radius):
            wanted: dict[str, float] = {}
            for name in side:
                own = [i for i in factors[name] if not any(i in factors[earlier] for earlier in wanted)]
                wanted[name] = float(np.mean([rows[item] for item in own or factors[name]]))
            if side is on_right and len(side) > 1:  # far apart, so that their arrows can be told apart
                wanted = {name: height * (1 - (k + 0.5) / len(side)) for k, name in enumerate(side)}
            centres |= {name: (x * width, y) for name, y in _spread(wanted, gap, height).items()}
        wanted = {
            name: float(np.mean([centres[own][1] for own in members])) for name, members in higher.items()
        }
        centres |= {name: (columns.higher * width, y) for name, y in _spread(wanted, gap, height).items()}
        return cls(
            width=width,
            height=height,
            row=row,
            size=size,
            rows=rows,
            box=(right - box, right),
            on_right=on_right,
            centres=centres,
            radii=(columns.radius * width, 0.42 * gap),
        )


class _Pen:
    def __init__(self, axes: matplotlib.axes.Axes, layout: _Layout) -> None:
        self._axes, self._layout = axes, layout
        self._ink, self._paper = rcParams["text.color"], rcParams["figure.facecolor"]

    def _text(self, at: Point, text: str, size: float, *, boxed: bool = False, colour: str = "") -> None:
        ground = {"color": self._paper, "pad": 0.3} if boxed else None
        self._axes.text(
            *at,
            text,
            ha="center",
            va="center",
            size=size,
            bbox=ground,
            linespacing=1.0,
            color=colour or self._ink,
        )

    def _own_colour(self, factor: str) -> str:
        """For a wording factor whose arrows cross those of a general one."""
        position = self._layout.on_right.index(factor) if factor in self._layout.on_right else 0
        return f"C{position + 1}" if position else ""

    def item(self, item: str, name: str, *, is_released: bool) -> None:
        layout, (left, right) = self._layout, self._layout.box
        colour, dashes = ("C1", "--") if is_released else (self._ink, "-")
        corner = left, layout.rows[item] - 0.38 * layout.row
        self._axes.add_artist(
            Rectangle(corner, right - left, 0.76 * layout.row, fill=False, color=colour, ls=dashes, lw=0.9)
        )
        size = max(min(layout.size, (right - left - 0.06) / (LETTER * max(len(name), 1))), 0.7 * layout.size)
        self._text(
            ((left + right) / 2, layout.rows[item]), clipped(name, int((right - left) / (LETTER * size))), size
        )

    def factor(self, name: str, *, is_released: bool = False) -> None:
        """A word is never broken: the font shrinks until the longest fits."""
        centre, (across, up) = self._layout.centres[name], self._layout.radii
        colour, dashes = ("C1", "--") if is_released else (self._own_colour(name) or "C0", "-")
        self._axes.add_artist(Ellipse(centre, 2 * across, 2 * up, fill=False, color=colour, ls=dashes, lw=1.2))
        room = 1.8 * across / LETTER
        letters = max(int(room / 8), *map(len, name.split() or [""]))
        lines = textwrap.wrap(
            name, letters, break_long_words=False, break_on_hyphens=False, max_lines=2, placeholder="…"
        )
        size = min(8.0, room / max(map(len, lines), default=1), 110 * up / max(len(lines), 1))
        self._text(centre, "\n".join(lines), size)

    def arrow(self, start: Point, end: Point, text: str, along: float) -> None:
        self._axes.plot(*zip(start, end), color=self._ink, linewidth=0.6)
        self._axes.plot(*end, ">", color=self._ink, markersize=3)
        if text:
            x, y = (first + along * (last - first) for first, last in zip(start, end))
            self._text((x, y), text, self._layout.size - 1, boxed=True)

    def loading(self, factor: str, item: str, text: str) -> None:
        layout = self._layout
        if factor in layout.on_right:
            self._loading_from_the_right(factor, item, text)
        else:
            x, y = layout.centres[factor]
            self.arrow((x + layout.radii[0], y), (layout.box[0] - 0.03, layout.rows[item]), text, 0.76)

    def _loading_from_the_right(self, factor: str, item: str, text: str) -> None:
        """These arrows are steep, so each runs level at its end, and its figure stands beside its item."""
        layout, colour = self._layout, self._own_colour(factor) or self._ink
        (x, y), position = layout.centres[factor], layout.on_right.index(factor)
        start, end = x - layout.radii[0], layout.box[1] + 0.03
        height = layout.rows[item] - 0.25 * layout.row * (position > 0)
        level = min(0.06 + 0.27 * len(layout.on_right), 0.7 * (start - end)) if text else 0.04
        self._axes.plot([start, end + level, end], [y, height, height], color=colour, linewidth=0.6)
        self._axes.plot(end, height, "<", color=colour, markersize=3)
        if text:
            at = end + level * (position + 0.6) / len(layout.on_right)
            self._text((at, height), text, layout.size - 1, boxed=True, colour=colour)

    def second_order_loading(self, higher: str, factor: str, text: str) -> None:
        (x, y), (to_x, to_y) = self._layout.centres[higher], self._layout.centres[factor]
        across = self._layout.radii[0]
        self.arrow((x + across, y), (to_x - across - 0.03, to_y), text, 0.6)

    def _arc(self, x: float, first: float, second: float, reach: float) -> Point:
        """Returns its apex. A negative `reach` bends it to the left."""
        angles = np.linspace(-np.pi / 2, np.pi / 2, 40)
        middle, half = (first + second) / 2, (first - second) / 2
        self._axes.plot(
            x + reach * np.cos(angles), middle + half * np.sin(angles), color=self._ink, linewidth=0.6
        )
        return x + reach, middle

    def correlation(self, first: str, second: str, text: str) -> None:
        """It starts behind the second-order factors, if there are any, and so keeps clear of their arrows."""
        layout = self._layout
        ends = [(x - layout.radii[0], y) for x, y in (layout.centres[first], layout.centres[second])]
        on_left = [centre for name, centre in layout.centres.items() if name not in layout.on_right]
        x, heights = min(x for x, _ in on_left) - layout.radii[0], [y for _, y in on_left]
        for edge, y in ends:
            if edge > x:
                self._axes.plot([x, edge], [y, y], color=self._ink, linewidth=0.6)
        (_, top), (_, bottom) = ends
        share = abs(top - bottom) / (max(heights) - min(heights) or 1.0)
        apex = self._arc(x, top, bottom, -max(x - 0.16, x / 2) * (0.15 + 0.85 * share))
        if text:
            self._text(apex, text, 7, boxed=True)

    def residual_covariance(self, first: str, second: str) -> None:
        layout = self._layout
        top, bottom = layout.rows[first], layout.rows[second]
        self._arc(layout.box[1], top, bottom, layout.width * (0.025 + 0.04 * abs(top - bottom) / layout.height))
