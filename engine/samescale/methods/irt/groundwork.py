"""What one scale's results share, whichever items are free: the baseline and the invariant model, and the item
tests that start from them. The window keeps it from one click to the next."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from samescale.arrays import Array
from samescale.data.categories import categorise
from samescale.data.description import Description
from samescale.data.survey import Survey
from samescale.estimation import indices
from samescale.estimation.fit import UNDETERMINED
from samescale.estimation.latent import latent_differences
from samescale.methods.irt import estimates, person_fit
from samescale.methods.irt.calibration import RUNAWAY_SLOPE, Calibration, GradedFit
from samescale.methods.irt.graded import SD
from samescale.methods.irt.item_tests import item_tests
from samescale.methods.irt.overall_fit import margins, overall_fit
from samescale.methods.irt.records import GradedModel, ItemTest, TestScheme
from samescale.progress import checkpoint


class Names(NamedTuple):
    scale: str
    items: tuple[str, ...]
    groups: tuple[str, ...]


class Summary(NamedTuple):
    model: GradedModel
    scores: list[Array]  # of each group's people


class Groundwork:
    def __init__(
        self,
        names: Names,
        *,
        responses: Sequence[Array],
        description: Description,
        fixed_sds: Sequence[float | None],
        survey: Survey | None,
        fewest_nodes: int,
    ) -> None:
        checkpoint(f"IRT: calibrating {names.scale}")
        self.names, self.categories = names, categorise(responses)
        self.correlations = description.pooled_correlations
        self._calibration = Calibration(
            self.categories,
            correlations=self.correlations,
            fixed_sds=np.array(fixed_sds, dtype=float),
            survey=survey,
            fewest_nodes=fewest_nodes,
        )
        self.baseline, self.invariant = self._calibration.baseline, self._calibration.invariant
        self.margins = margins(self._calibration)
        self._tests: dict[TestScheme, list[ItemTest]] = {}
        self._summaries: dict[GradedFit, Summary] = {}

    def calibration(self) -> Calibration:
        """One of the caller's own, so that no result depends on what was fitted earlier."""
        return self._calibration.branch()

    def tests(self, scheme: TestScheme) -> list[ItemTest]:
        """Under a scheme that needs no anchors."""
        if scheme not in self._tests:
            self._tests[scheme] = item_tests(self.calibration(), self.invariant, scheme, self.names.items)
        return self._tests[scheme]

    def summary(self, fit: GradedFit) -> Summary:
        if fit in self._summaries:
            return self._summaries[fit]
        scores = person_fit.score_people(fit) if fit.converged else []
        summary = Summary(_model(self, fit, scores), scores)
        if fit in (self.baseline, self.invariant):
            self._summaries[fit] = summary
        return summary


def _model(groundwork: Groundwork, fit: GradedFit, scores: list[Array]) -> GradedModel:
    names, observed, sizes = groundwork.names, groundwork.margins, fit.likelihood.n
    overall, loglik = overall_fit(fit, observed), fit.loglik if fit.converged else np.nan
    latent = latent_differences(fit, factors=[names.scale], groups=names.groups, sizes=sizes.tolist())
    comparable = np.nan if fit.sampling.survey else loglik  # AIC and BIC count on independent people
    return GradedModel(
        name="",
        converged=fit.converged,
        admissible=fit.inverse is not None,
        problems=_problems(fit, names),
        loglik=loglik,
        n_parameters=fit.n_parameters,
        aic=indices.aic(comparable, fit.n_parameters),
        bic=indices.bic(comparable, fit.n_parameters, int(sizes.sum())),
        change=fit.against(groundwork.baseline) if fit.anchors else None,
        c2=overall.test.chi2,
        c2_df=None if np.isnan(overall.test.chi2) else overall.test.df,
        c2_p=overall.test.p,
        c2_n=0 if np.isnan(overall.test.chi2) else sum(group.n for group in observed),
        rmsea=overall.rmsea.estimate,
        rmsea_low=overall.rmsea.low,
        rmsea_high=overall.rmsea.high,
        cfi=overall.cfi,
        tli=overall.tli,
        srmsr=overall.srmr,
        indices=overall,
        items=tuple(
            estimates.item_parameters(
                fit, names=names.items, groups=names.groups, categories=groundwork.categories
            )
        ),
        latent=latent if fit.anchors and fit.converged else (),
        person_fit=tuple(person_fit.summarise(fit, scores, names.groups)),
    )


def _problems(fit: GradedFit, names: Names) -> tuple[str, ...]:
    if fit.converged:
        return () if fit.inverse else (UNDETERMINED,)
    slopes = np.abs(fit.values[:, fit.likelihood.items.slopes] * fit.values[:, SD, None])
    group, item = np.unravel_index(slopes.argmax(), slopes.shape)
    if slopes.max() < RUNAWAY_SLOPE / 2:
        return ("it did not converge",)
    return (
        f"the slope of {names.items[item]} in {names.groups[group]} grows without bound, as when one item "
        "nearly copies another",
    )
