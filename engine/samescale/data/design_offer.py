"""Columns that look like a survey design. They are offered until the user answers, and never applied
unasked."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from operator import methodcaller

import numpy as np

from samescale.analysis import Analysis
from samescale.data.files.table import Column, Table
from samescale.messages import Notice, listing
from samescale.remedies import Change

FEWEST_CLUSTERS = 8
# With the names that PISA, TIMSS, the ESS and NHANES use.
_WEIGHT = re.compile(r"weights?$|^weight|wgh?t$|^(w|wts?|w_fstuwt|wt(mec|int)\w+|gewicht|poids|peso)$|[_ ]wt$")
_AMBIGUOUS = ("weight", "wt", "gewicht", "poids", "peso")  # also the names of a body's weight
_BODY = re.compile(r"body|birth|kg|lb|pound|loss|gain|over|under")
_PLACE = r"school|class(room)?|clinic|cluster|site|cent(er|re)|hospital|team|practice|village|household|ward"
_CLUSTER = re.compile(rf"^(id[_ ]?)?({_PLACE})([_ ]?(id|code|no|nr|number))?$|^cntschid$")
_PSU = re.compile(r"psu$")
_STRATUM = re.compile(r"^strat(um|a)([_ ]?id)?$|^sdmvstra$")


def design_offer(table: Table, analysis: Analysis) -> Iterator[Notice]:
    data = analysis.data
    taken = {*analysis.named_columns(), *data.design_columns, *data.not_design, data.id}
    columns = [column for column in table.columns if column.name not in taken]

    def first(looks_like: Callable[[Column], object]) -> str | None:
        return next((column.name for column in columns if looks_like(column)), None)

    tests = {"weight": _is_weight, "cluster": _is_cluster, "stratum": _is_stratum}
    design = {key: name for key, test in tests.items() if not getattr(data, key) and (name := first(test))}
    if not design.keys() - {"stratum"}:  # to ignore strata errs on the safe side
        return
    nouns = {"weight": "sampling weights", "cluster": "clusters of people", "stratum": "strata"}
    holds = listing(f'"{name}" may hold {nouns[key]}' for key, name in design.items())
    yield Notice(
        "design-offered",
        "warning",
        f"{holds}. If so, the results are right only with that survey design.",
        (
            Change("Use the design", methodcaller("with_data", **design), "use a survey design"),
            Change(
                "No, leave the design as it is" if data.has_design else "No, it is a simple sample",
                partial(Analysis.with_data, not_design=[*data.not_design, *design.values()]),
            ),
        ),
    )


def _is_weight(column: Column) -> bool:
    name = column.name.casefold()
    if not _WEIGHT.search(name) or _BODY.search(name):
        return False
    numbers = column.numbers[~np.isnan(column.numbers)]
    if len(numbers) < len(column.numbers) / 2 or numbers.min() < 0 or numbers.min() == numbers.max():
        return False
    low, high = np.quantile(numbers, [0.05, 0.95])
    return not (name in _AMBIGUOUS and low > 15 and high < min(3 * low, 350))  # in kilograms or pounds


def _is_stratum(column: Column) -> bool:
    return bool(_STRATUM.search(column.name.casefold()))


def _is_cluster(column: Column) -> bool:
    name = column.name.casefold()
    if not (_CLUSTER.search(name) or _PSU.search(name)):
        return False
    return (2 if _PSU.search(name) else FEWEST_CLUSTERS) <= len(column.levels[1]) <= len(column.numbers) / 1.5
