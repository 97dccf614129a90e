"""The methods that an analysis can run, in the order in which they are reported."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Concatenate

from samescale.analysis import Cfa, Criteria, Exploration, Irt, MethodOptions, Moderation
from samescale.data.description import Description
from samescale.data.sample import Sample
from samescale.messages import Severity
from samescale.methods.cfa import nesting as cfa_nesting
from samescale.methods.cfa.run import run_cfa
from samescale.methods.evidence import MethodResults, NestedTest
from samescale.methods.exploration.run import run_exploration
from samescale.methods.irt import nesting as irt_nesting
from samescale.methods.irt.run import run_irt, suits_every_factor
from samescale.methods.memory import Memory
from samescale.methods.moderation.run import run_moderation


@dataclass(frozen=True, kw_only=True)
class Method[Options: MethodOptions]:
    """`run` raises UnsuitableData if the method cannot handle the sample."""

    options: type[Options]
    run: Callable[Concatenate[Sample, Description, Options, Criteria, Memory, ...], MethodResults]
    if_unsuitable: Severity  # of the notice that it was left out
    # From its results in a restricted and a freer analysis.
    nested_tests: Callable[[Any, Any], Iterable[NestedTest]] = lambda restricted, free: ()
    leads: Callable[[Sample], bool] = lambda sample: False  # the findings will rest on it, so it runs first
    compares: bool = True  # groups or occasions, and so is passed over where there is one sample
    needs_factors: bool = True


METHODS: tuple[Method[Any], ...] = (
    Method(options=Cfa, run=run_cfa, if_unsuitable="warning", nested_tests=cfa_nesting.nested_tests),
    Method(
        options=Irt,
        run=run_irt,
        if_unsuitable="info",
        nested_tests=irt_nesting.nested_tests,
        leads=suits_every_factor,
    ),
    Method(options=Moderation, run=run_moderation, if_unsuitable="warning", compares=False),
    Method(
        options=Exploration, run=run_exploration, if_unsuitable="warning", compares=False, needs_factors=False
    ),
)
