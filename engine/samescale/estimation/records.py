"""Results that mean the same for CFA and IRT. NaN marks a figure that does not exist."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from samescale.estimation.hypotheses import Z95, z_test

NOT_IN_JSON: dict[str, Any] = {"json": False}


@dataclass(frozen=True)
class Latent:
    """A group's factor against the reference group's, which has mean 0 and variance 1."""

    factor: str
    group: str
    mean: float
    mean_se: float
    mean_low: float
    mean_high: float
    mean_p: float
    variance: float
    variance_se: float
    variance_low: float
    variance_high: float
    variance_p: float
    d: float  # the mean in pooled latent SDs

    @classmethod
    def of(
        cls, factor: str, group: str, mean: tuple[float, float], variance: tuple[float, float], share: float
    ) -> Self:
        """From (estimate, SE) pairs. `share` is the group's part of its and the reference group's cases."""
        (m, m_se), (v, v_se) = map(float, mean), map(float, variance)
        log_v, log_se = (float(np.log(v)), v_se / v) if v > 0 else (np.nan, np.nan)
        low, high = (float(np.exp(log_v + z * log_se)) for z in (-Z95, Z95))
        d = float(m / np.sqrt(share * v + 1 - share))
        mean_figures = (m, m_se, m - Z95 * m_se, m + Z95 * m_se, z_test(m, m_se))
        return cls(factor, group, *mean_figures, v, v_se, low, high, z_test(log_v, log_se), d)


@dataclass(frozen=True)
class ItemBias:
    """The group's expected score minus the reference group's at the same trait level, averaged over
    the group."""

    item: str
    group: str
    points: float
    low: float
    high: float
    unsigned: float
    sds: float  # points in pooled observed SDs
    dmacs: float  # the root mean square of the gap, in pooled observed SDs
    observed: float  # the difference in item means
    explained: float  # the part of it that the trait difference accounts for

    @property
    def unexplained(self) -> float:
        """The bias plus any misfit. Unlike `points`, it need not be 0 for a tied item."""
        return self.observed - self.explained


@dataclass(frozen=True)
class TotalBias:
    """Bias in a sum score. `factor` is None for the sum of all items."""

    factor: str | None
    group: str
    points: float
    low: float
    high: float
    unsigned: float
    sds: float  # points in SDs of the reference group's sum score
    observed: float
    units: float = float("nan")  # sds x the SD of the unit that the user names


@dataclass(frozen=True)
class SearchStep:
    kind: str
    item: str
    factor: str | None
    chi2: float
    df: int
    p: float
    threshold: float
    rivals: tuple[str, ...]
