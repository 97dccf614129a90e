"""The marginal likelihood of all groups, with its gradient and information.

On a long scale, a person's posterior covers few of the nodes, so each chunk of patterns with similar scores
uses a window of them. The posteriors are log-concave: one that has vanished at both edges of the window has
nothing beyond them.

The likelihood and its gradient have double precision. The patterns' scores, of which the information is made,
have single precision, which takes half the time and is as exact as the quadrature: to about 1 in a million.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from samescale.arrays import Array, chunks
from samescale.estimation.optimiser import Point
from samescale.estimation.quadrature import normal_nodes
from samescale.estimation.sandwich import Sampling, Scores, Totals, cross_product
from samescale.estimation.threads import each
from samescale.methods.irt.graded import MEAN, SD, Curves, Items
from samescale.methods.irt.nodes import SHARE
from samescale.methods.irt.patterns import Bundles, Chunk, Patterns, batches
from samescale.progress import checkpoint

NEGLIGIBLE = 1e-8  # posterior mass at a node, for the observed information
VANISHED = 1e-11  # and at the edge of a window
AT_ONCE = 150_000  # cells of the scores at several nodes, which stay in the processor's cache


@dataclass(frozen=True, eq=False, kw_only=True)
class _State:
    curves: Curves
    expected: Array  # (groups, C, nodes) expected counts
    by_slope: Array  # the gradient by the effective parameters
    by_intercept: Array


class Posteriors(NamedTuple):
    """A chunk of patterns."""

    part: slice
    window: slice  # of the nodes
    posterior: Array  # (n, nodes of the window)


def _single(values: Array) -> Array:
    return values.astype(np.float32, order="C")


def _joint(chunk: Chunk, table: Array) -> tuple[Array, Array, Array]:
    """(n, nodes) in proportion to the posteriors, its rows' sums, and the patterns' log-likelihoods. The
    product over the bundles is scaled back after every six, so that it cannot underflow."""
    table, ones, logliks = np.ascontiguousarray(table), np.ones(table.shape[1]), 0.0
    product = table.take(chunk.combinations[0], axis=0)
    for bundle, combinations in enumerate(chunk.combinations[1:], 1):
        if bundle % 6 == 0:
            totals = product @ ones
            product *= (1 / totals)[:, None]
            logliks += np.log(totals)
        product *= table.take(combinations, axis=0)
    totals = product @ ones
    return product, totals, logliks + np.log(totals)


def _score_moments(above: Array, beside: Array, weights: Array, z: Array, boundaries: Array) -> Array:
    """(3, T, T) the sums over patterns and nodes of y y' times 1, z and z^2, with (n, nodes) `weights`.

    The patterns are in the order of their scores, so each node concerns a run of them."""
    above, beside, boundaries, roots = (_single(own.T) for own in (above, beside, boundaries, weights))
    roots, powers = np.sqrt(roots)[:, None], _single(z ** np.arange(3)[:, None])
    matters = roots[:, 0] > 0
    starts, ends = matters.argmax(axis=1).tolist(), (len(weights) - matters[:, ::-1].argmax(axis=1)).tolist()
    used, moments = np.flatnonzero(matters.any(axis=1)), np.zeros((3, len(above) ** 2))
    for part in chunks(len(used), above.size, AT_ONCE):
        nodes = slice(used[part][0], used[part][-1] + 1)
        run = slice(min(starts[nodes]), max(ends[nodes]))
        y = beside[:, run] * boundaries[nodes, :, None]
        y -= above[:, run]
        y *= roots[nodes, :, run]
        moments += np.dot(powers[:, nodes], (y @ y.mT).reshape(len(y), -1))
    return moments.reshape(3, len(above), len(above))


class Likelihood:
    def __init__(self, items: Items, groups: Sequence[Patterns], n_nodes: int) -> None:
        self.items, self.groups = items, groups
        self.z, self.weights = normal_nodes(n_nodes, share=SHARE)
        self.n = np.array([len(group.of_person) for group in groups])
        self.cells = sum(group.chosen.size for group in groups)
        self._batches = batches(groups, items, n_nodes)
        self._windows: dict[tuple[Bundles, int], slice] = {}  # by the first pattern

    def posteriors(self, group: int, curves: Curves) -> Iterator[Posteriors]:
        for chunk, window, joint, totals, _ in self._joints(self.groups[group].bundles, curves.with_gap[group]):
            joint *= (1 / totals)[:, None]
            yield Posteriors(part=chunk.part, window=window, posterior=joint)

    def _joints(
        self, bundles: Bundles, probabilities: Array
    ) -> Iterator[tuple[Chunk, slice, Array, Array, Array]]:
        """Each chunk with its window, and what `_joint` gives there."""
        table, n_nodes = bundles.of_combinations(probabilities, self.weights), len(self.z)
        for chunk in bundles.chunks:
            checkpoint()
            if window := self._windows.get((bundles, chunk.part.start)):
                joint, totals, logliks = _joint(chunk, table[:, window])
                is_cut_below = window.start > 0 and (joint[:, 0] > VANISHED * totals).any()
                if is_cut_below or (window.stop < n_nodes and (joint[:, -1] > VANISHED * totals).any()):
                    window = None
            if not window:
                window, (joint, totals, logliks) = slice(0, n_nodes), _joint(chunk, table)
                used = np.flatnonzero(~(joint <= VANISHED * totals[:, None]).all(axis=0))
                self._windows[bundles, chunk.part.start] = slice(
                    max(used[0] - 2, 0), min(used[-1] + 3, n_nodes)
                )
            yield chunk, window, joint, totals, logliks

    def evaluate(self, values: Array) -> Point | None:
        """With r the expected counts at the nodes, threshold t's logit has the gradient
        r(just above t) - r(beside t) F_t, plus a term for the widths of the categories beside it."""
        items = self.items
        if not items.is_valid(values):
            return None
        curves = items.curves(values, self.z)
        probabilities = curves.with_gap

        def expect(batch: tuple[slice, Bundles]) -> tuple[float, Array]:
            groups, bundles = batch
            loglik, expected = 0.0, np.zeros((bundles.chunks[0].incidence.shape[0], len(self.z)))
            for chunk, window, joint, totals, logliks in self._joints(bundles, probabilities[groups]):
                counts = bundles.counts[chunk.part]
                loglik += counts @ logliks
                expected[:, window] += chunk.totals(joint, counts / totals)
            return loglik, bundles.by_category(expected)

        logliks, by_batch = zip(*each(expect, self._batches, self.cells))
        expected = np.concatenate(by_batch)
        above = expected[:, items.above]
        residuals = above - (above + expected[:, items.below]) * curves.boundaries
        by_slope = (residuals @ self.z) @ items.membership
        by_intercept = residuals.sum(axis=2) + self._width_scores(above.sum(axis=2), curves.widths)
        gradient = items.chained(values, by_slope, by_intercept)
        state = _State(curves=curves, expected=expected, by_slope=by_slope, by_intercept=by_intercept)
        return Point(values=values, value=float(sum(logliks)), gradient=gradient, state=state)

    def _width_scores(self, above: Array, widths: Array) -> Array:
        """An answer between two thresholds pushes them apart by 1 / (exp(width) - 1)."""
        inner, scores = self.items.inner, np.zeros_like(above)
        scores[:, inner] = above[:, inner] / np.expm1(widths)
        scores[:, inner + 1] -= scores[:, inner]
        return scores

    def _complete_information(self, state: _State) -> Array:
        """(groups, J + T, J + T) on the effective parameters, if the traits were known."""
        items, inner = self.items, self.items.inner
        above = state.expected[:, items.above]
        weights = (above + state.expected[:, items.below]) * state.curves.densities
        slopes, thresholds = np.arange(items.n_items), items.n_items + np.arange(items.n_thresholds)
        information = np.zeros((len(self.n), items.size - 2, items.size - 2))
        information[:, slopes, slopes] = (weights @ self.z**2) @ items.membership
        information[:, thresholds, items.of_threshold] = information[:, items.of_threshold, thresholds] = (
            weights @ self.z
        )
        information[:, thresholds, thresholds] = weights.sum(axis=2)
        of_width = above.sum(axis=2)[:, inner] / (2 * np.sinh(state.curves.widths / 2)) ** 2
        for row, column in (0, 0), (0, 1), (1, 0), (1, 1):
            information[:, thresholds[inner + row], thresholds[inner + column]] += (
                of_width if row == column else -of_width
            )
        return information

    def _sides(self, group: int, part: slice) -> tuple[Array, Array]:
        """(n, T) whether each pattern's answer lies just above each threshold, and whether beside it."""
        chosen = self.groups[group].chosen[part]
        above = chosen.take(self.items.above, axis=1)
        return _single(above), _single(above | chosen.take(self.items.below, axis=1))

    def _mean_scores(self, above: Array, beside: Array, posterior: Array, z: Array, boundaries: Array) -> Array:
        """(n, J + T) the posterior mean of y_t = [above t] - [beside t] F_t, and of z y summed per item."""
        posterior, z, boundaries, membership = map(_single, (posterior, z, boundaries, self.items.membership))
        by_slope = above * (posterior @ z)[:, None] - beside * (posterior @ (boundaries * z).T)
        return np.hstack([by_slope @ membership, above - beside * (posterior @ boundaries.T)])

    def scores(self, group: int, curves: Curves) -> Scores:
        """Chunks (patterns, J + T) of the scores by the effective parameters."""
        for part, window, posterior in self.posteriors(group, curves):
            above, beside = self._sides(group, part)
            scores = self._mean_scores(
                above, beside, posterior, self.z[window], curves.boundaries[group, :, window]
            )
            scores[:, self.items.n_items :] += self._width_scores(above, _single(curves.widths[group]))
            yield part, scores

    def totals(self, point: Point, sampling: Sampling, chain: Array) -> list[Totals]:
        """`chain` (groups, J + T, P) takes the effective parameters to those that are estimated."""

        def of_group(g: int) -> Totals:
            scores = ((part, own.astype(float)) for part, own in self.scores(g, point.state.curves))
            return sampling.totals(g, scores, cross_product, for_tests=True).through(chain[g])

        return each(of_group, range(len(self.n)), self.cells)

    def outer_product(self, point: Point) -> Array:
        """(groups, P, P) the scores' cross-product as an estimate of the information, for iterating only. A
        small group's is blended with the complete-data information, which is never singular."""
        items, state = self.items, point.state
        share = (0.3 * items.size / (self.n + items.size))[:, None, None]

        def of_group(g: int) -> Array:
            roots = _single(np.sqrt(self.groups[g].counts))[:, None]
            return cross_product(scores * roots[part] for part, scores in self.scores(g, state.curves))

        information = np.array(each(of_group, range(len(self.n)), self.cells))
        chain = items.chain(point.values)
        return chain.mT @ ((1 - share) * information + share * self._complete_information(state)) @ chain

    def observed(self, point: Point) -> Array:
        """(groups, J + T, J + T) on the effective parameters: the complete-data information minus the
        posterior variance of the scores (Louis, 1982)."""
        items, curves = self.items, point.state.curves

        def score_variance(g: int) -> Array:
            moments = np.zeros((3, items.n_thresholds, items.n_thresholds))  # of y y' times 1, z and z^2
            squared_means = np.zeros((items.size - 2, items.size - 2))
            for part, window, posterior in self.posteriors(g, curves):
                posterior *= posterior > NEGLIGIBLE
                posterior /= posterior.sum(axis=1, keepdims=True)
                (above, beside), counts = self._sides(g, part), self.groups[g].counts[part]
                nodes, boundaries = self.z[window], curves.boundaries[g, :, window]
                means = self._mean_scores(above, beside, posterior, nodes, boundaries)
                means *= _single(np.sqrt(counts))[:, None]
                squared_means += means.T @ means
                moments += _score_moments(above, beside, posterior * counts[:, None], nodes, boundaries)
            mixed = moments[1] @ items.membership
            slopes = items.membership.T @ moments[2] @ items.membership
            return np.block([[slopes, mixed.T], [mixed, moments[0]]]) - squared_means

        variance = np.array(each(score_variance, range(len(self.n)), 5 * self.cells))
        return self._complete_information(point.state) - variance

    def carried(self, effective: Array, start: Point, end: Point) -> Array:
        """(groups, P, P) at `end`, for iterating only, from the `effective` observed information at `start`.
        Its complete-data part changes most and costs least, so only that is renewed."""
        change = self._complete_information(end.state) - self._complete_information(start.state)
        return self.on_parameters(effective + change, end)

    def on_parameters(self, effective: Array, point: Point) -> Array:
        """Information on the effective parameters as (groups, P, P) information at `point`."""
        items, chain = self.items, self.items.chain(point.values)
        information = chain.mT @ effective @ chain
        for column, second_derivative in (
            (SD, point.state.by_slope),
            (MEAN, point.state.by_intercept @ items.membership),
        ):
            information[:, items.slopes, column] -= second_derivative
            information[:, column, items.slopes] -= second_derivative
        return information
