"""The cases to be scored, and the distinct values that each item has among them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
lazy import pandas as pd

from samescale.arrays import Array, count_codes
from samescale.data.files import cells
from samescale.data.files.table import Column, Table
from samescale.data.group_names import group_key
from samescale.data.rows import among

# Up to this many distinct values, an item is taken value by value: a rating of 0 to 10 with its codes.
MOST_LISTED = 20


@dataclass(frozen=True, eq=False, kw_only=True)
class Cases:
    """A case is a row of the table. Where each occasion has columns of its own, it is a row at one occasion,
    and the occasions follow each other."""

    table: Table
    rows: Array  # of the table, each once
    units: tuple[str, ...]  # the groups or the occasions, as the file has them
    renamed: tuple[str, ...]  # what each is called in the results
    unit: Array  # (cases) position in `units`, or -1
    columns: Mapping[str, tuple[str, ...]]  # each item's, by occasion

    def named(self, groups: Sequence[str]) -> list[int]:
        """The units that these names mean: in the file, or else as renamed, or else as a part of crossed
        names."""
        found = set[int]()
        for key in map(group_key, groups):
            for names in (
                [[unit] for unit in self.units],
                [[new] for new in self.renamed],
                [unit.split(", ") for unit in self.units],
                [new.split(", ") for new in self.renamed],
            ):
                if units := [unit for unit, own in enumerate(names) if key in map(group_key, own)]:
                    found.update(units)
                    break
        return sorted(found)

    def named_in(self, column: str | None, groups: Sequence[str]) -> list[int]:
        """The same for groups of this `column`, whose names another column may use too, as with 1 and 2."""
        own = self.table.find(column or "")
        if own is None or len(self.unit) != len(self.rows):
            return self.named(groups)
        found = set[int]()
        for group in groups:
            holds = among(own, [group])
            found.update(self.unit[holds[self.rows]].tolist() if holds.any() else self.named([group]))
        return sorted(found - {-1})

    def cell(self, item: str, case: int) -> tuple[str, int]:
        """The column, and the row of the table."""
        occasion, position = divmod(case, len(self.rows))
        return self.columns[item][occasion], int(self.rows[position])

    def values(self, item: str) -> Values:
        return Values.of(
            [self.table.column(name, "model.factors").take(self.rows) for name in self.columns[item]]
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Values:
    """An item's distinct values, numbered from 0: first the numbers, then the texts."""

    numbers: Array  # in order, if they are few
    texts: tuple[str, ...]
    of_case: Array  # (cases) -1 for an empty cell
    labels: Mapping[int, str]  # that the file gives some of them
    declared_missing: tuple[float, ...]
    order: tuple[str, ...]  # that the file gives the texts

    @classmethod
    def of(cls, columns: Sequence[Column]) -> Self:
        positions, numbers = pd.factorize(np.concatenate([column.numbers for column in columns]))
        if len(numbers) <= MOST_LISTED:
            ranks = np.append(np.argsort(np.argsort(numbers)), -1)
            positions, numbers = ranks[positions], np.sort(numbers)
        texts: dict[str, int] = {}
        for column, own in zip(columns, np.split(positions, len(columns))):
            if column.texts:
                merged = np.full(len(column.texts), -1)
                for code in np.flatnonzero(count_codes(column.codes, len(column.texts))).tolist():
                    merged[code] = texts.setdefault(column.texts[code], len(numbers) + len(texts))
                own[column.codes >= 0] = merged[column.codes[column.codes >= 0]]
        labels: dict[int, str] = {}
        for column in reversed(columns):
            for number, label in column.value_labels.items():
                labels |= dict.fromkeys(np.flatnonzero(numbers == number).tolist(), label)
            labels |= {texts[text]: label for text, label in column.text_labels.items() if text in texts}
        return cls(
            numbers=numbers,
            texts=tuple(texts),
            of_case=positions.astype(np.int32),
            labels=labels,
            declared_missing=tuple(code for column in columns for code in column.declared_missing),
            order=columns[0].order,
        )

    def __len__(self) -> int:
        return len(self.numbers) + len(self.texts)

    @cached_property
    def counts(self) -> Array:
        return count_codes(self.of_case, len(self))

    @property
    def numbered_texts(self) -> list[tuple[int, str]]:
        return list(enumerate(self.texts, len(self.numbers)))

    def spelled(self, index: int) -> str:
        """As the file has it."""
        if index < len(self.numbers):
            return cells.spell(float(self.numbers[index]))
        return self.texts[index - len(self.numbers)]

    def shown(self, index: int) -> str:
        """For a message: a text in quotes, and a number with its label."""
        text = self.spelled(index) if index < len(self.numbers) else f'"{self.spelled(index):.60}"'
        return f'{text} ("{self.labels[index]:.60}")' if index in self.labels else text

    @cached_property
    def _by_folded_name(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for index, name in [*self.numbered_texts, *self.labels.items()]:
            found.setdefault(cells.fold(name), []).append(index)
        return found

    def matching(self, key: float | str) -> list[int]:
        """The values that a user means by `key`: that number, or that text or label in any case and spacing."""
        text = cells.spell(key)
        number = key if isinstance(key, float) else cells.number(text)
        equal = np.flatnonzero(np.abs(self.numbers - number) <= 1e-14 * abs(number)).tolist()
        return [*equal, *self._by_folded_name.get(cells.fold(text), ())]
