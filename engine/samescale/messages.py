"""What SameScale tells the user about their input: errors and notices."""

import difflib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, Self

from samescale.remedies import Remedy

Severity = Literal["info", "warning"]


@dataclass(frozen=True)
class Quote:
    """A value of the file as a notice shows it. data/privacy.py decides whether a report may."""

    text: str
    people: int = 0  # who have that value
    answer: str = ""  # the value itself, if it is an item's


def quoting(quotes: Iterable[Quote]) -> str:
    return listing((quote.text for quote in quotes), 20)


@dataclass(frozen=True)
class Notice:
    """A `message` shows values of the file only as `quoting(quotes)`."""

    code: str
    severity: Severity
    message: str
    remedies: tuple[Remedy, ...] = field(default=(), compare=False)
    quotes: tuple[Quote, ...] = field(default=(), compare=False)
    n_rows: int = 0  # that were left out, if it is about such rows

    @property
    def is_warning(self) -> bool:
        return self.severity == "warning"


@dataclass(frozen=True)
class OddGroup:
    """A group whose data break a model. If that `is_fatal`, the method has no result for any group."""

    group: str
    reason: str  # a clause
    is_fatal: bool = True


class InputError(Exception):
    """A fault in the user's input. `key` is the part of the analysis file that mends it."""

    def __init__(self, cause: str, key: str = "", *remedies: Remedy) -> None:
        super().__init__(f"{cause} (In the analysis file: {key}.)" if key else cause)
        self.cause = cause
        self.key = key
        self.remedies = remedies
        self.odd_groups: tuple[OddGroup, ...] = ()

    def owing_to(self, groups: Iterable[str], reason: str) -> Self:
        """The fault would be gone without these groups."""
        self.odd_groups = tuple(OddGroup(group, reason) for group in groups)
        return self

    @property
    def questions(self) -> Sequence[InputError]:
        return (self,)


class OpenQuestions(InputError):
    """All that must be answered before the analysis can go on."""

    def __init__(self, questions: Sequence[InputError]) -> None:
        lines = (f"{number}. {question}" for number, question in enumerate(questions, 1))
        super().__init__(
            "\n".join([f"{len(questions)} questions about the data need an answer first.", *lines])
        )
        self._questions = questions

    @property
    def questions(self) -> Sequence[InputError]:
        return self._questions

    @classmethod
    def of(cls, questions: Iterable[InputError]) -> InputError:
        distinct = list({question.cause: question for question in questions}.values())
        return distinct[0] if len(distinct) == 1 else cls(distinct)


class UnsuitableData(InputError):
    """Data that one method cannot handle. Unlike after a faulty option or model, the others may go on."""


class NoItems(InputError):
    """The model is still empty."""


def listing(names: Iterable[object], most: int = 8) -> str:
    """'a, b and c', cut to `most` names."""
    words = [str(name) for name in names]
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def quoted(names: Iterable[object], most: int = 8) -> str:
    return listing((f'"{name}"' for name in names), most)


def sentences(parts: Iterable[str]) -> str:
    return " ".join(part for part in parts if part)


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word or, failing that, lists them."""
    known = list(known)
    starting = [name for name in known if word and name.casefold().startswith(word.casefold())]
    nearest = sorted(starting, key=len) or difflib.get_close_matches(word, known, n=1)
    return f'Did you mean "{nearest[0]}"?' if nearest else f"Choose from {quoted(known, 12)}."
