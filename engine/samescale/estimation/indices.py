"""Practical fit indices from a chi-square statistic and that of a null model."""

import math

from scipy.special import chndtr, chndtrinc


def cfi(chi2: float, df: float, null_chi2: float, null_df: float) -> float:
    """Bentler's CFI; the 1993 paper's noncentrality index, kept within 0 to 1."""
    if math.isnan(chi2 + null_chi2):
        return math.nan
    misfit = max(chi2 - df, 0.0)
    return 1 - misfit / max(null_chi2 - null_df, misfit) if misfit else 1.0


def tli(chi2: float, df: int, null_chi2: float, null_df: int) -> float:
    if df <= 0 or null_df <= 0 or null_chi2 <= null_df:
        return math.nan
    return (null_chi2 / null_df - chi2 / df) / (null_chi2 / null_df - 1)


def rmsea(chi2: float, df: float, n: float, n_groups: int) -> tuple[float, float, float]:
    """sqrt(groups x noncentrality / (n x df)), and its 90% interval."""
    if df <= 0 or math.isnan(chi2):
        return math.nan, math.nan, math.nan
    bounds = [float(chndtrinc(chi2, df, p)) if chndtr(chi2, df, 0) > p else 0.0 for p in (0.95, 0.05)]
    estimate, low, high = (math.sqrt(n_groups * max(nc, 0.0) / (n * df)) for nc in (chi2 - df, *bounds))
    return estimate, low, high


def is_poor(p: float, cfi: float, rmsea: float, srmr: float) -> bool:
    """Misfit that is both detectable and, by the usual rules of thumb, large."""
    return p < 0.05 and (cfi < 0.90 or rmsea > 0.10 or srmr > 0.08)


def information_criteria(loglik: float, n_parameters: int, n: int) -> tuple[float, float]:
    """AIC and BIC."""
    return 2 * n_parameters - 2 * loglik, math.log(n) * n_parameters - 2 * loglik
