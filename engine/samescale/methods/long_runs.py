"""Which analyses take so long that IRT, beside the CFA, is worth a second process."""

from contextlib import suppress

from samescale.analysis import Analysis, Cfa, Irt
from samescale.data.files.table import Table
from samescale.data.odd_groups import n_independent_groups
from samescale.estimation.threads import are_side_by_side
from samescale.messages import InputError

LONG_CFA = 10_000  # groups x items^2


def is_long(analysis: Analysis, table: Table) -> bool:
    """It needs neither the sample nor the methods' code, so that the process can start while those load."""
    n_items = len(analysis.model.items)
    if analysis.methods().keys() >= {Cfa.key, Irt.key} and are_side_by_side(table.n_rows * n_items):
        with suppress(InputError):  # selecting the sample will explain it
            return n_independent_groups(table, analysis) * n_items**2 >= LONG_CFA
    return False
