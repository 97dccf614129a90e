"""Which items differ between groups: the anchor search, and likelihood-ratio tests under three schemes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from samescale.estimation.cells import Aspect, ItemDifference, Trial
from samescale.estimation.departures import donors
from samescale.estimation.gaps import ItemCurves, ScoreGaps, mean_size, root_mean_square
from samescale.estimation.hypotheses import ChiSquare, holm
from samescale.estimation.search import Search
from samescale.methods.irt.calibration import Calibration, GradedFit
from samescale.methods.irt.records import ItemTest, TestScheme
from samescale.model.parameters import Kind
from samescale.model.table import FreedBy, ParameterTable, Release
from samescale.progress import checkpoint

WHOLE_ITEM = (Kind.LOADING, Kind.THRESHOLD)
ASPECTS = (
    Aspect(name=ItemDifference.ANY, tested=WHOLE_ITEM, freed=WHOLE_ITEM),
    Aspect(name=ItemDifference.SHIFT, freed=WHOLE_ITEM),
)


@dataclass(eq=False, kw_only=True)
class AnchorSearch(Search[GradedFit]):
    stage = "IRT: searching for anchors"

    calibration: Calibration
    curves: ItemCurves

    def refit(self, hypothesis: ParameterTable, parent: GradedFit) -> GradedFit:
        return self.calibration.fit(hypothesis, parent)

    def item_curves(self, fit: GradedFit) -> ItemCurves:
        return self.curves

    def confirmed(self, fit: GradedFit, trial: Trial) -> Trial:
        """A sparse category can inflate the score test of a whole item and its gap, so a refit replaces both.
        Where the freer model has no maximum, what it reached is a lower bound."""
        if not trial.aspect.tested:
            return trial
        freer = self.calibration.neighbour(
            fit.hypothesis.freeing(trial.releases(fit.table.n_units), FreedBy.SEARCH), fit
        )
        gaps = ScoreGaps.of(freer, self.curves, donors(freer, self.curves))
        gap = replace(
            trial.gap,
            mean=float(gaps.points[trial.cell]),
            unsigned=float(mean_size(gaps.curves[trial.cell])),
            root_mean_square=float(root_mean_square(gaps.curves[trial.cell])),
            of_reference=float(gaps.of_reference[trial.cell.item]),
        )
        return replace(trial, test=fit.likelihood_ratio(freer), gap=gap)


def score_tests(fit: GradedFit) -> dict[int, ChiSquare]:
    """The IRT modification index: every anchor's test of being freed in all groups, from this one fit."""
    scores = fit.scores([fit.slots_to_free(Release(item)) for item in fit.anchors])
    return {item: score.test for item, score in zip(fit.anchors, scores)}


def item_tests(
    calibration: Calibration, partial: GradedFit, scheme: TestScheme, names: Sequence[str]
) -> list[ItemTest]:
    baseline, invariant, tests = calibration.baseline, calibration.invariant, {}
    freed = partial.hypothesis.freed_items()
    for item, name in enumerate(names):
        checkpoint(f"IRT: {scheme} test of item {item + 1} of {len(names)}")
        if scheme is TestScheme.ALL_OTHERS:
            only_free = invariant.hypothesis.freeing([Release(item)], FreedBy.SEARCH)
            tests[name] = invariant.against(calibration.neighbour(only_free, invariant))
        elif scheme is TestScheme.ONE_AT_A_TIME:
            only_anchor = baseline.hypothesis.tying_again(Release(item))
            tests[name] = calibration.neighbour(only_anchor, baseline).against(baseline)
        elif item in freed:
            tests[name] = calibration.neighbour(partial.hypothesis.tying_again(Release(item)), partial).against(
                partial
            )
    tests = {name: test for name, test in tests.items() if test.df > 0}
    return [
        ItemTest(scheme=scheme, item=name, g2=test.chi2, df=test.df, p=test.p, p_adjusted=adjusted)
        for (name, test), adjusted in zip(tests.items(), holm([test.p for test in tests.values()]))
    ]
