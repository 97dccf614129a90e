"""Short display names for items whose headers are whole questions, or name only the first occasion."""

import os
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from samescale.results import Results

LONGEST = 28


def clipped(text: str, longest: int = LONGEST) -> str:
    if len(text) <= longest:
        return text
    by_words = textwrap.shorten(text, longest, placeholder="…")
    return by_words if len(by_words) > longest / 2 else text[: longest - 1] + "…"


def short_names(names: Sequence[str], longest: int = LONGEST) -> dict[str, str]:
    """Long names lose the opening that they share with another, then their end; all stay distinct."""
    short = {}
    for name in names:
        shared = max(
            (os.path.commonprefix([name, other]) for other in names if other != name), key=len, default=""
        )
        opening = re.match(r".*(\[|[-–:?.…] )", shared) or re.match(r".{20,} ", shared)
        rest = name[opening.end() :].strip("[] ") if opening and len(name) > longest else name
        short[name] = clipped(rest or name, longest)
    taken = list(short.values())
    return {
        name: f"{text} ({n})" if taken.count(text) > 1 and text != name else text
        for n, (name, text) in enumerate(short.items(), 1)
    }


def _stem(columns: Sequence[str]) -> str:
    """'calm' from calm_pre and calm_post."""
    parts = [re.split(r"([\W_]+)", column) for column in columns]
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
    def groups(self) -> dict[str, str]:
        return short_names(self.results.sample.groups, 24)

    def shorten(self, text: str, only_long: bool = False) -> str:
        """`text` with its items called by their display names."""
        changed = [
            item
            for item, short in self.items.items()
            if short != item and (len(item) > LONGEST or not only_long)
        ]
        if not changed:
            return text
        pattern = "|".join(map(re.escape, sorted(changed, key=len, reverse=True)))
        return re.sub(rf"(?<!\w)({pattern})(?!\w)", lambda match: self.items[match[0]], text)
