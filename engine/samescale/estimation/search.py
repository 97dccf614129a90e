"""The search for biased cells, under any method: those that differ significantly, and by enough to matter."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import ClassVar

from samescale.arrays import Array
from samescale.estimation.cells import Aspect, Cell, Trial, trials
from samescale.estimation.departures import free_cells
from samescale.estimation.fit import Fit
from samescale.estimation.gaps import ItemCurves
from samescale.estimation.records import SearchStep
from samescale.model.parameters import BIAS_KINDS
from samescale.model.table import FreedBy, ParameterTable
from samescale.progress import checkpoint

# Rival explanations whose statistics differ by less than this are about equally well supported.
TOO_CLOSE = 2.0


@dataclass(frozen=True, kw_only=True)
class Move:
    trial: Trial
    threshold: float
    rivals: tuple[int, ...]  # freeing one of these items would have done about as well

    def record(
        self, *, items: Sequence[str], groups: Sequence[str], factor: str | None, sds: Array
    ) -> SearchStep:
        trial = self.trial
        return SearchStep(
            kind=trial.aspect.name,
            item=items[trial.cell.item],
            group=groups[trial.cell.unit],
            factor=factor,
            chi2=trial.test.chi2,
            df=trial.test.df,
            p=trial.test.p,
            threshold=self.threshold,
            expected_sds=trial.gap.size / float(sds[trial.cell.item]),
            rivals=tuple(items[rival] for rival in self.rivals),
        )


@dataclass(frozen=True, kw_only=True)
class Path[AnyFit: Fit]:
    moves: tuple[Move, ...]
    final: AnyFit
    unresolved: tuple[Trial, ...]  # biased in the final fit, but not freed


@dataclass(eq=False, kw_only=True)
class Search[AnyFit: Fit](ABC):
    """A method says how it refits a table, and what its items' curves are."""

    stage: ClassVar[str]  # as the progress names it

    aspects: tuple[Aspect, ...]
    alpha: float  # for all of its tests together
    alpha_of_a_cell: float  # for a cell to stay free
    smallest_gaps: Array  # (items) in points
    _refuted: set[tuple[Cell, Aspect]] = field(default_factory=set)
    _times_tied: Counter[Cell] = field(default_factory=Counter)

    @abstractmethod
    def refit(self, hypothesis: ParameterTable, parent: AnyFit) -> AnyFit: ...

    @abstractmethod
    def item_curves(self, fit: AnyFit) -> ItemCurves: ...

    def confirmed(self, fit: AnyFit, trial: Trial) -> Trial:
        """The trial with a better test, where the method does not trust its score test."""
        return trial

    def run(self, fit: AnyFit, *, freeing: bool) -> Path[AnyFit]:
        """Free the strongest cells and refit, until no biased cell is left that may be freed. A cell may not
        if it would cost its group the majority of equal items, or the model its solution.

        A cell that was freed early can turn out unbiased once the real causes are free too. It is then tied
        again, and the search goes on; after a second time it stays tied. Without `freeing`, the fit is only
        tested.
        """
        moves, stuck, tried = list[Move](), set[Cell](), self._trials(fit)
        for step in count(1):
            checkpoint(f"{self.stage}, step {step}" if freeing else "")
            threshold = self.alpha / max(len(tried), 1)  # Holm's, for the strongest test
            passed = [trial for trial in tried if self._passes(trial, threshold)]
            passed.sort(key=lambda trial: trial.test.strength, reverse=True)
            batch = self._batch(fit, [t for t in passed if t.cell not in stuck], threshold) if freeing else []
            if batch:
                changed = self.refit(_freeing(fit.hypothesis, batch), fit)
                if fit.is_sound and not changed.is_sound and len(batch) > 1:
                    del batch[1:]
                    changed = self.refit(_freeing(fit.hypothesis, batch), fit)
                if fit.is_sound and not changed.is_sound:
                    stuck.add(batch[0].cell)
                    continue
            elif needless := self._needless(fit, moves):
                releases = [release for move in needless for release in move.trial.releases(fit.table.n_units)]
                changed = self.refit(fit.hypothesis.tying_again(*releases), fit)
                if not changed.is_sound:
                    break
                self._times_tied.update({move.trial.cell for move in needless})
                moves = [move for move in moves if move not in needless]
            else:
                break
            fit.forget()  # a long search would otherwise fill the memory
            fit, tried = changed, self._trials(changed)
            moves += [
                Move(trial=t, threshold=threshold, rivals=self._rivals(fit, t, passed, tried)) for t in batch
            ]
        unresolved: dict[Cell, Trial] = {}
        for trial in passed:
            if trial.cell not in unresolved and (confirmed := self._confirm(fit, trial, threshold)):
                unresolved[trial.cell] = confirmed
        return Path(moves=tuple(moves), final=fit, unresolved=tuple(unresolved.values()))

    def _trials(self, fit: AnyFit) -> list[Trial]:
        curves = self.item_curves(fit)
        return [trial for aspect in self.aspects for trial in trials(fit, curves, aspect)]

    def _needless(self, fit: AnyFit, moves: Sequence[Move]) -> list[Move]:
        """The moves whose cells are not biased now. Before the intercepts are tied, that cannot be told."""
        if not (moves and fit.is_sound and fit.table.equal_locations.any()):
            return []
        unbiased = {
            cell
            for cell, gap, p in free_cells(fit, self.item_curves(fit))
            if gap.size < self.smallest_gaps[cell.item] or p >= self.alpha_of_a_cell
        }
        return [move for move in moves if move.trial.cell in unbiased]

    def _passes(self, trial: Trial, threshold: float) -> bool:
        """A residual variance moves no expected score, so only its test counts."""
        moves_scores = any(kind in BIAS_KINDS for kind in trial.aspect.freed)
        is_large = trial.gap.size >= self.smallest_gaps[trial.cell.item] or not moves_scores
        is_cleared = (trial.cell, trial.aspect) in self._refuted or self._times_tied[trial.cell] > 1
        return trial.test.p < threshold and is_large and not is_cleared

    def _confirm(self, fit: AnyFit, trial: Trial, threshold: float) -> Trial | None:
        if self._passes(trial, threshold) and self._passes(trial := self.confirmed(fit, trial), threshold):
            return trial
        self._refuted.add((trial.cell, trial.aspect))
        return None

    def _batch(self, fit: AnyFit, passed: Sequence[Trial], threshold: float) -> list[Trial]:
        """The strongest trial, and others that it can hardly be the cause of.

        A biased cell makes the other items of its group, and the other groups on its item, seem to differ the
        other way, though by much less. So a further cell needs another group or factor, half the first one's
        statistic, and an item that is freed in at most a quarter of the groups at once.
        """
        table, pattern = fit.hypothesis, fit.table.parameters.pattern
        batch, per_item = list[Trial](), Counter[int]()
        for trial in passed:
            unit, item = trial.cell
            if batch and _excess(trial) < _excess(batch[0]) / 2:
                continue
            if per_item[item] >= max(table.n_units // 4, 1):
                continue
            if any(t.cell.unit == unit and (pattern[t.cell.item] & pattern[item]).any() for t in batch):
                continue
            if table.keeps_majority(trial.releases(table.n_units)) and (
                confirmed := self._confirm(fit, trial, threshold)
            ):
                batch.append(confirmed)
                per_item[item] += 1
                table = _freeing(table, [confirmed])
        return batch

    def _rivals(
        self, fit: AnyFit, freed: Trial, before: Sequence[Trial], after: Sequence[Trial]
    ) -> tuple[int, ...]:
        pattern = fit.table.parameters.pattern

        def others(among: Sequence[Trial]) -> Iterator[Trial]:
            alike = (t for t in among if t.cell.unit == freed.cell.unit and t.aspect == freed.aspect)
            return (t for t in alike if (pattern[t.cell.item] & pattern[freed.cell.item]).any())

        cleared = {trial.cell for trial in others(after) if not trial.test.p < self.alpha}
        return tuple(
            trial.cell.item
            for trial in others(before)
            if trial.cell != freed.cell
            and trial.cell in cleared
            and abs(_excess(trial) - _excess(freed)) < TOO_CLOSE
        )


def _excess(trial: Trial) -> float:
    return trial.test.chi2 - trial.test.df


def _freeing(table: ParameterTable, batch: Sequence[Trial]) -> ParameterTable:
    return table.freeing(
        (release for trial in batch for release in trial.releases(table.n_units)), FreedBy.SEARCH
    )
