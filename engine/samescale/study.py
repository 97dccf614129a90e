"""Several analyses of one data file. They share how it is read, its edits and its codebook."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import Self

from samescale.analysis import Analysis
from samescale.editing import grouped_by, portable_codebook, with_group
from samescale.messages import InputError, suggestion

FIRST_NAME = "Analysis 1"
SHARED_KEYS = (
    *("file", "sheet", "sheets", "header_row", "separator", "decimal", "encoding", "summary"),
    *("id", "repeated_ids", "long", "edits", "edit_columns"),
    *("codebook", "missing_codes", "valid_values", "answer_order", "scale_range"),
)


@dataclass(frozen=True, eq=False)
class Study:
    analyses: Mapping[str, Analysis]
    current: str

    @classmethod
    def of(cls, analysis: Analysis) -> Self:
        return cls({FIRST_NAME: analysis}, FIRST_NAME)

    @property
    def analysis(self) -> Analysis:
        return self.analyses[self.current]

    def is_like(self, other: Study) -> bool:
        """In all but which analysis is the current one. The order of factors counts, as it does in the file."""
        own, others = ([(name, a.to_toml()) for name, a in study.analyses.items()] for study in (self, other))
        return own == others

    def with_analysis(self, analysis: Analysis) -> Self:
        """In place of the current one. The others follow it in what they share."""
        analyses = {name: _following(other, analysis) for name, other in self.analyses.items()}
        return replace(self, analyses=analyses | {self.current: analysis})

    def choosing(self, name: str) -> Self:
        if name not in self.analyses:
            raise InputError(f'There is no analysis "{name}". {suggestion(name, self.analyses)}')
        return replace(self, current=name)

    def adding(self, name: str, analysis: Analysis) -> Self:
        """It becomes the current one. A name that is taken gets a number."""
        copies = (f"{name} ({number})" for number in count(2))
        name = next(free for free in chain([name], copies) if free not in self.analyses)
        return type(self)({**self.analyses, name: analysis}, name).with_analysis(analysis)

    def renaming(self, name: str) -> Self:
        if not name or (name != self.current and name in self.analyses):
            raise InputError("Give the analysis a name of its own.")
        return type(self)({name if old == self.current else old: a for old, a in self.analyses.items()}, name)

    def deleting(self) -> Self:
        """Without the current one, unless it is the last."""
        names = list(self.analyses)
        if len(names) == 1:
            return self
        position = names.index(self.current)
        del names[position]
        return type(self)({name: self.analyses[name] for name in names}, names[max(position - 1, 0)])


def _following(analysis: Analysis, leader: Analysis) -> Analysis:
    shared = {key: getattr(leader.data, key) for key in SHARED_KEYS}
    if analysis.data.sheets != leader.data.sheets:
        analysis = with_group(analysis, None)
    if grouped_by(analysis) != grouped_by(leader):
        shared["codebook"] = portable_codebook(leader)
    return analysis.with_data(**shared)
