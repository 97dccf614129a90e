"""The sample that the models see: numbers by index, with names only as labels."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from samescale.analysis import Names
from samescale.arrays import Array
from samescale.data.coding.codebook import Codebook, Recoding
from samescale.data.coding.entries import Reason
from samescale.data.design import Design
from samescale.data.groups import named_groups
from samescale.data.moderators import Moderator
from samescale.data.survey import Survey
from samescale.editing import removal_remedy
from samescale.messages import InputError, Notice, UnsuitableData, quoted
from samescale.remedies import MANAGE_GROUPS

MAX_CATEGORIES = 11


@dataclass(frozen=True, eq=False)
class Summary:
    """One group's printed statistics; the covariances use n - 1."""

    n: int
    means: Array | None
    covariances: Array


@dataclass(frozen=True)
class Terms:
    """How the text speaks of what is compared."""

    noun: str
    at: str  # "in" a group, "at" an occasion
    design: str
    differences: str
    plural: str


GROUPS = Terms(
    noun="group", plural="groups", at="in", design="Multi-group", differences="Latent mean differences"
)
OCCASIONS = Terms(
    noun="occasion", plural="occasions", at="at", design="Longitudinal", differences="Latent change"
)
GROUPS_OVER_TIME = Terms(
    noun="group and occasion",
    plural="groups and occasions",
    at="in",
    design="Multi-group longitudinal",
    differences="Latent mean differences",
)


@dataclass(frozen=True, eq=False)
class Sample:
    """The groups to compare, the reference first. Over time the occasions take the place of groups.

    Each run of `n_occasions` groups holds the same people in the same order, and is one *block*. Blocks are
    independent of each other.
    """

    design: Design
    groups: tuple[str, ...]
    grouped_by: tuple[str, ...] = ()  # the columns that make them
    numbered_by: str = ""  # the column, if the groups are nothing but its numbers
    order: tuple[str, ...] = ()  # in which a reader expects the groups, and perhaps others
    is_ordered: bool = False
    responses: tuple[Array, ...] = ()  # per group (people, items), NaN for gaps
    rows: tuple[Array, ...] = ()  # per group (people) rows of the table, from 0
    summaries: tuple[Summary, ...] = ()  # in place of responses
    n_occasions: int = 1
    # For groups over time, where `groups` are all of their combinations:
    arms: tuple[str, ...] = ()
    occasions: tuple[str, ...] = ()
    survey: Survey | None = None
    moderators: tuple[Moderator, ...] = ()
    labels: dict[str, str] = field(default_factory=dict)
    notices: tuple[Notice, ...] = ()
    recodings: tuple[Recoding, ...] = ()
    codebook: Codebook | None = None
    explored: Sample | None = None  # the same for the items of the exploration, if there is one

    @property
    def is_undivided(self) -> bool:
        """There are no groups or occasions to compare."""
        return len(self.groups) == 1

    @property
    def reference(self) -> str:
        """As a sentence names it."""
        return self.called(self.groups[0])

    @cached_property
    def reversed_items(self) -> tuple[str, ...]:
        return tuple(row.item for row in self.recodings if row.reason is Reason.REVERSED)

    def called(self, group: str) -> str:
        """In a sentence: gender 1, where the group is called just 1."""
        if self.arms:
            arm, occasion = divmod(self.groups.index(group), self.n_occasions)
            return f"{self.arms[arm]} at {self.occasions[occasion]}"
        return f"{self.numbered_by} {group}" if self.numbered_by else group

    def where(self, group: str) -> str:
        """In a sentence: "in the male group", "in Kenya" among many, or "at wave 2"."""
        name = self.called(group)
        if self.arms:
            return f"in {name}"
        is_place = len(self.groups) > 4 and name[:1].isupper() and not self.is_ordered
        if (
            self.n_occasions > 1
            or is_place
            or re.search(r"\b(group|sample|school|cohort|arm|grade|class)\b", name, re.I)
        ):
            return f"{self.terms.at} {name}"
        if re.fullmatch(r"(wo)?men|(fe)?males|boys|girls|children|adults|students|patients", name, re.I):
            return f"among {name.lower()}"
        if " " in group and re.search(r"[\d,]", group):
            return f"in the “{name}” group"
        return f"in the {name} group"

    @property
    def in_order(self) -> tuple[str, ...]:
        return tuple(group for group in self.order if group in self.groups) or self.groups

    @property
    def n_people(self) -> int:
        return sum(map(len, self.block_rows)) or sum(self.sizes)

    def has_answers_of(self, other: Sample, *, shared_items: bool = False) -> bool:
        """The same people in the same groups, with the same scores on all items or on those that both have."""
        items = [item for item in self.design.items if item in other.design.items]
        if self.groups != other.groups or not (
            shared_items or set(self.design.items) == set(other.design.items)
        ):
            return False
        designs = [sample.survey.arrays if sample.survey else [] for sample in (self, other)]
        if len(designs[0]) != len(designs[1]) or not all(map(np.array_equal, *designs)):
            return False
        own, others = ([sample.design.items.index(item) for item in items] for sample in (self, other))
        return all(
            np.array_equal(a[:, own], b[:, others], equal_nan=True)
            for a, b in zip(self.responses, other.responses)
        ) and all(
            np.array_equal(a.covariances[np.ix_(own, own)], b.covariances[np.ix_(others, others)])
            for a, b in zip(self.summaries, other.summaries)
        )

    @cached_property
    def sizes(self) -> list[int]:
        if self.summaries:
            return [summary.n for summary in self.summaries]
        return [int((~np.isnan(responses)).any(axis=1).sum()) for responses in self.responses]

    @property
    def terms(self) -> Terms:
        if self.arms:
            return GROUPS_OVER_TIME
        return OCCASIONS if self.n_occasions > 1 else GROUPS

    @property
    def has_means(self) -> bool:
        return all(summary.means is not None for summary in self.summaries)

    @property
    def received(self) -> Array:
        """(groups, items) whether anybody in the group answered the item."""
        if self.summaries:
            return np.ones((len(self.groups), len(self.design.items)), dtype=bool)
        return np.array([~np.isnan(group).all(axis=0) for group in self.responses])

    @property
    def block_rows(self) -> tuple[Array, ...]:
        """Per block, its people's rows of the table."""
        return self.rows[:: self.n_occasions]

    def weights(self, group: int) -> Array | None:
        """(people); None if they are equal."""
        return (
            self.survey.weights[group // self.n_occasions] if self.survey and self.survey.has_weights else None
        )

    @property
    def arrays(self) -> list[Array]:
        """All the numbers that a fit depends on."""
        summaries = [
            np.append(s.covariances, [s.n, *(() if s.means is None else s.means)]) for s in self.summaries
        ]
        return [*self.responses, *self.rows, *summaries, *(self.survey.arrays if self.survey else ())]

    def take(self, kept: Sequence[Array]) -> Self:
        """With only these people of each block."""
        by_group = [people for people in kept for _ in range(self.n_occasions)]
        return replace(
            self,
            responses=tuple(group[people] for group, people in zip(self.responses, by_group)),
            rows=tuple(own[people] for own, people in zip(self.rows, by_group)),
            survey=self.survey and self.survey.take(kept),
        )

    def in_blocks(self, by_group: Sequence[Array]) -> tuple[Array, ...]:
        """Per group (people, k) -> per block (people, occasions x k)."""
        if self.n_occasions == 1:
            return tuple(by_group)
        starts = range(0, len(by_group), self.n_occasions)
        return tuple(np.hstack(by_group[start : start + self.n_occasions]) for start in starts)

    def named(self, groups: Names | None, key: str) -> tuple[int, ...]:
        """The positions of the groups that a setting names; None names all."""
        return tuple(range(len(self.groups))) if groups is None else named_groups(groups, self.groups, key)


def check_variation(responses: tuple[Array, ...], items: tuple[str, ...], groups: tuple[str, ...]) -> Array:
    """Refuse constant and empty items. Returns (groups, items): whether the group received the item."""
    lowest = np.array([np.fmin.reduce(group, axis=0, initial=np.nan) for group in responses])
    highest = np.array([np.fmax.reduce(group, axis=0, initial=np.nan) for group in responses])
    present = ~np.isnan(lowest)
    for index, item in enumerate(items):
        remove = removal_remedy(item)
        if not present[:, index].any():
            raise InputError(f'The item "{item}" has no answers. Remove it.', "model.factors", remove)
        if len(groups) == 1 and lowest[0, index] == highest[0, index]:
            cause = f'The item "{item}" is constant: everyone gave the same answer. Remove it.'
            raise UnsuitableData(cause, "model.factors", remove)
        if constant := [group for group, same in zip(groups, lowest[:, index] == highest[:, index]) if same]:
            raise UnsuitableData(
                f'The item "{item}" is constant in {quoted(constant)}: everyone there gave the same answer. '
                "Remove the item, or leave out or merge the group.",
                "model.factors or data.groups",
                remove,
                MANAGE_GROUPS,
            ).owing_to(constant, f"everyone gave the same answer to {item}")
        if max(highest[present[:, index], index].max(), -lowest[present[:, index], index].min()) > 1e15:
            raise InputError(
                f'The item "{item}" holds numbers too large to be scores.', "model.factors", remove
            )
    return present
