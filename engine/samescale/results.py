"""Everything that one analysis found, and its plain-JSON form."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass
from functools import cache, cached_property
from types import NoneType
from typing import Any, get_args

from msgspec import json

from samescale import __version__
from samescale.analysis import METHOD_OPTIONS, Analysis, MethodOptions
from samescale.data.description import Description
from samescale.data.files.table import Column, Table
from samescale.data.privacy import Disclosure
from samescale.data.sample import Sample
from samescale.estimation.design_effects import DesignSummary
from samescale.findings.agreement import Agreement
from samescale.findings.answers import Answers
from samescale.findings.finding import Finding
from samescale.findings.league import League
from samescale.findings.level import Level
from samescale.messages import Notice, OddGroup
from samescale.methods.alignment.records import AlignmentResults
from samescale.methods.cfa.records import CfaResults
from samescale.methods.evidence import Evidence, MethodResults
from samescale.methods.irt.records import IrtResults, Persons, Scale

FORMAT = 1


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Results:
    analysis: Analysis
    source_name: str | None  # None for a DataFrame
    checksum: str | None
    table: Table
    sample: Sample
    description: Description
    survey: DesignSummary | None
    methods: Mapping[str, MethodResults]  # those that ran, by key
    not_run: Mapping[str, Notice]  # why the others that were asked for did not
    evidence: tuple[Evidence, ...]
    findings: tuple[Finding, ...]
    leagues: tuple[League, ...]  # with many groups, for each factor that has an answer
    set_aside: tuple[OddGroup, ...]  # left out, so that the others keep their result
    odd_groups: tuple[OddGroup, ...]  # still in, though they break a model
    level: Level | None
    comparison: tuple[Agreement, ...]
    summary: Answers
    notices: tuple[Notice, ...]

    def __repr__(self) -> str:
        return f"<Results: {self.summary.headline}>"

    def of[OfMethod: MethodResults](self, kind: type[OfMethod]) -> OfMethod | None:
        results = self.methods.get(kind.method.key)
        return results if isinstance(results, kind) else None

    def evidence_by(self, method: type[MethodOptions]) -> list[Evidence]:
        return [found for found in self.evidence if found.method is method]

    @property
    def cfa(self) -> CfaResults | None:
        return self.of(CfaResults)

    @property
    def irt(self) -> IrtResults | None:
        return self.of(IrtResults)

    @property
    def alignment(self) -> AlignmentResults | None:
        return self.of(AlignmentResults)

    @property
    def scales(self) -> tuple[Scale, ...]:
        return self.irt.scales if self.irt else ()

    @property
    def identifier(self) -> Column | None:
        """The column that names each person in exports."""
        return self.table.find(self.analysis.data.id) if self.analysis.data.id else None

    @cached_property
    def disclosure(self) -> Disclosure:
        """Exports take whatever quotes the file from here."""
        return Disclosure(self.table, self.sample, self.analysis)

    def to_dict(self) -> dict[str, Any]:
        """What results.json holds: no NaN, and None where a figure does not exist."""
        return json.decode(self.to_json())

    def to_json(self) -> bytes:
        return json.encode(self._tables(), enc_hook=lambda array: array.tolist())

    def _tables(self) -> dict[str, Any]:
        described, groups = self.description, self.sample.groups
        return {
            "format": FORMAT,
            "version": __version__,
            "data": {"file": self.source_name, "sha256": self.checksum},
            "groups": [{"name": name, "n": n} for name, n in zip(groups, self.sample.sizes)],
            "notices": [
                {"code": n.code, "severity": n.severity, "message": n.message}
                for n in self.disclosure.notices(self.notices)
            ],
            "survey": _plain(self.survey),
            "recodings": _plain(self.disclosure.recodings),
            "summary": _plain(self.summary),
            "criteria": self.analysis.criteria.model_dump(),
            "findings": _plain(self.findings),
            "league": _plain(self.leagues),
            "set_aside": [{"group": own.group, "reason": own.reason} for own in self.set_aside],
            "level": _plain(self.level),
            "verdicts": _plain([found.verdict for found in self.evidence]),
            "items": [
                {
                    "item": item,
                    "group": group,
                    "n": described.n[g, j],
                    "mean": described.means[g, j],
                    "sd": described.sds[g, j],
                }
                for g, group in enumerate(groups)
                for j, item in enumerate(self.sample.design.items)
            ],
            **{method.key: _plain(self.methods.get(method.key)) for method in METHOD_OPTIONS},
            "comparison": _plain(self.comparison),
        }


def _is_plain(annotation: Any) -> bool:
    """A figure, a text, or a record that JSON has whole; also a union or a tuple of them."""
    if parts := [part for part in get_args(annotation) if part is not ...]:
        return all(map(_is_plain, parts))
    if not isinstance(annotation, type):
        return False
    if is_dataclass(annotation):
        return annotation is not Persons and _json_fields(annotation) is None
    return issubclass(annotation, (str, int, float, NoneType))


@cache
def _json_fields(kind: type) -> dict[str, bool] | None:
    """Whether each is plain. None unless it is a record that has, or may hold one that has, fields that JSON
    leaves out."""
    if not is_dataclass(kind):
        return None
    shown = {field.name: _is_plain(field.type) for field in fields(kind) if field.metadata.get("json", True)}
    return None if len(shown) == len(fields(kind)) and all(shown.values()) else shown


def _plain(value: Any) -> Any:
    """Without the fields that JSON leaves out. Records of figures alone, which are most, stay as they are."""
    if isinstance(value, Persons):
        return value.to_json()
    if isinstance(value, tuple | list):
        return [_plain(element) for element in value]
    kind: type = type(value)
    if (shown := _json_fields(kind)) is None:
        return value
    return {
        name: getattr(value, name) if is_plain else _plain(getattr(value, name))
        for name, is_plain in shown.items()
    }
