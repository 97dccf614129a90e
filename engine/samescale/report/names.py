"""Short display names for items whose headers are whole questions, or name only the first occasion."""

import re
import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from samescale.proposals import n_shared
from samescale.report.document import Block, Table
from samescale.results import Results

LONGEST = 28
# The headers of columns that name groups. Elsewhere, a "1" is no group even if one has that name.
_OF_GROUPS = re.compile(
    r"(Group|Occasion|Group and occasion)s?|Worst (group|occasion)|In|From|To|(Higher|Lower)( in)?"
)


def clipped(text: str, longest: int = LONGEST) -> str:
    if len(text) <= longest:
        return text
    by_words = textwrap.shorten(text, longest, placeholder="…")
    return by_words if len(by_words) > longest / 2 else text[: longest - 1] + "…"


def short_names(names: Sequence[str], longest: int = LONGEST) -> dict[str, str]:
    """Long names lose the opening that they share with another, then their end; all stay distinct."""

    def shorten(name: str, opening: str, mark: str) -> str:
        if len(name) <= longest:
            return name
        shared = name[: max((n_shared(name, other) for other in names if other != name), default=0)]
        match = re.match(opening, shared)
        return clipped(
            mark + name[match.end() :].strip("[] ") if match and name[match.end() :] else name, longest
        )

    short = {name: shorten(name, r".*(\[|[-–:?.…] )", "") for name in names}
    taken = Counter(short.values())
    short = {
        name: shorten(name, r".* (?=\S+ )", "…") if taken[text] > 1 else text for name, text in short.items()
    }
    taken = Counter(short.values())
    return {
        name: f"{text} ({n})" if taken[text] > 1 and text != name else text
        for n, (name, text) in enumerate(short.items(), 1)
    }


def _stem(columns: Sequence[str]) -> str:
    """'calm' from calm_pre and calm_post, or 'Calm' from PreCalm and PostCalm."""
    parts = [re.split(r"([\W_]+|(?<=[a-z])(?=[A-Z]))", column) for column in columns]
    kept = [words[0] for words in zip(*parts) if len(set(words)) == 1]
    return re.sub(r"^[\W_]+|[\W_]+$", "", "".join(kept))


@dataclass(frozen=True, eq=False)
class Names:
    results: Results

    @cached_property
    def items(self) -> dict[str, str]:
        items = self.results.sample.design.items
        stems = {row[0]: _stem(row) for row in zip(*self.results.analysis.model.occasions.values())}
        if not (
            all(stems.get(item, "").strip("0123456789") for item in items)
            and len(set(stems.values())) == len(stems)
        ):
            stems = {}
        short = short_names([stems.get(item, item) for item in items])
        return {item: short[stems.get(item, item)] for item in items}

    @cached_property
    def brief_groups(self) -> dict[str, str]:
        """For the cells of a board."""
        return short_names(self.results.sample.groups, longest=16)

    @cached_property
    def groups(self) -> dict[str, str]:
        sample = self.results.sample
        return dict(zip(sample.groups, short_names([*map(sample.called, sample.groups)], 24).values()))

    def of(self, item: str) -> str:
        """An item, or a first-order factor in the role of one."""
        return self.items.get(item, item)

    def item(self, item: str) -> str:
        """In a sentence, where a name of several words needs quotation marks."""
        name = self.of(item)
        return f"“{name}”" if " " in name else name

    def shorten(self, text: str, only_long: bool = False) -> str:
        """`text` with its items and groups called by their display names."""
        short = short_names(self.results.sample.groups, 24) | {
            item: name for item, name in self.items.items() if len(item) > LONGEST or not only_long
        }
        changed = sorted((name for name in short if short[name] != name), key=len, reverse=True)
        if not changed:
            return text
        return re.sub(
            rf"(?<!\w)({'|'.join(map(re.escape, changed))})(?!\w)", lambda match: short[match[0]], text
        )

    def with_short_groups(self, block: Block) -> Block:
        if not isinstance(block, Table) or all(name == short for name, short in self.groups.items()):
            return block
        of_groups = [bool(_OF_GROUPS.fullmatch(column.header)) for column in block.columns]
        rows = [
            [
                self.groups.get(cell, cell) if is_group and isinstance(cell, str) else cell
                for cell, is_group in zip(row, of_groups)
            ]
            for row in block.rows
        ]
        return replace(block, rows=rows)
