"""Maximising a fit function: scoring steps while far from the optimum, then BFGS from the same information."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from samescale.arrays import Array
from samescale.progress import checkpoint

Solver = Callable[[Array], Array]  # gradient -> step
NEAR = 0.1  # a step that leaves the information much as it was


@dataclass(frozen=True, eq=False, kw_only=True)
class Point:
    """A fit function on the log-likelihood scale, evaluated at `values`. `state` is the model's own."""

    values: Array
    value: float
    gradient: Array
    state: Any = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Optimum:
    point: Point
    converged: bool
    remaining: float = 0.0  # the gain that one more step is predicted to bring


def maximise(
    evaluate: Callable[[Array], Point | None],
    solver_at: Callable[[Point], Solver],
    point: Point,
    *,
    solver: Solver | None = None,
    adjusted: Callable[[Point], Solver | None] | None = None,
    tolerance: float = 1e-9,
    far: float = NEAR,
    runaway: Callable[[Array], bool] = lambda values: False,
    max_iterations: int = 250,
) -> Optimum:
    """Climb from `point` until the predicted gain is below `tolerance`.

    `evaluate` returns None outside the parameter space. The information is renewed after any step longer
    than `far`; `solver` is one that is already at hand, such as a parent model's. If it can be
    `adjusted` cheaply to another point, that is done after the first two steps, which are the longest.
    """
    history: deque[tuple[Array, Array, float]] = deque(maxlen=15)
    age, gain = 0, np.inf
    for iteration in range(max_iterations):
        checkpoint()
        if solver is None:
            solver, age = solver_at(point), 0
        direction = _direction(point.gradient, solver, history)
        gain = float(np.vdot(point.gradient, direction)) / 2
        if abs(gain) < tolerance:
            return Optimum(point=point, converged=True, remaining=gain)
        new = _line_search(evaluate, point, direction, gain) if gain > 0 else None
        if new is None:
            if not age and not history:
                return Optimum(point=point, converged=abs(gain) < 1e-5)
            history.clear()
            solver = None
            continue
        step, change = new.values - point.values, point.gradient - new.gradient
        point, age = new, age + 1
        if runaway(point.values):
            break
        length = (np.abs(step) / np.maximum(np.abs(point.values), 1)).max()
        if adjusted and iteration < 2 and length > NEAR and (better := adjusted(point)):
            history.clear()
            solver = better
        elif length > far:
            history.clear()
            solver = None
        elif (curvature := float(np.vdot(step, change))) > 0:
            history.append((step, change, curvature))
        if age >= 10 and gain > 10 * tolerance:  # or the next step is likely to be too small to take
            solver = None
    return Optimum(point=point, converged=False)


def _direction(gradient: Array, solver: Solver, history: deque[tuple[Array, Array, float]]) -> Array:
    """The BFGS two-loop recursion, with the inverse information as its first matrix."""
    weights = []
    for step, change, curvature in reversed(history):
        weights.append(np.vdot(step, gradient) / curvature)
        gradient = gradient - weights[-1] * change
    direction = solver(gradient)
    for (step, change, curvature), weight in zip(history, reversed(weights)):
        direction = direction + (weight - np.vdot(change, direction) / curvature) * step
    return direction


def _line_search(
    evaluate: Callable[[Array], Point | None], point: Point, direction: Array, gain: float
) -> Point | None:
    length = min(1.0, 1 / (np.abs(direction) / (1 + np.abs(point.values))).max())
    rounding = 1e-14 * abs(point.value)
    for _ in range(25):
        new = evaluate(point.values + length * direction)
        if new is not None and new.value >= point.value + 0.02 * length * gain - rounding:
            return new
        length /= 2
    return None
