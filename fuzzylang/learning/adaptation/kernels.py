"""One step of each adaptive law, in the subset of Python that Numba compiles.

Each takes the row that the engine's program filled: the values of `OutputRegressors.registers`. It
returns the error, or NaN if it rejects the sample and changes nothing.
"""

from typing import Any

from fuzzylang.scalar_math import NAN, clip, select_max, sqrt

TOTAL_STRENGTH, INITIAL_OUTPUT, BASE, ZETA = range(4)
"""The fields of a row."""
THETA, INITIAL, LOW, HIGH, SCALE, MIDDLE, INTERCEPT = range(7)
"""The vectors of a law's state. The last three are the coordinates of least squares."""
GRADIENT_SCALE, GRADIENT_MIDDLE, GRADIENT_INTERCEPT = range(7, 10)
"""The coordinates of the gradient law."""
PROBE, IMAGE, GAIN, UNCONSTRAINED, SIDE, ACTIVE, MULTIPLIER = range(10, 17)
"""Scratch vectors."""
VECTOR_COUNT = MULTIPLIER + 1
DEAD_ZONE, FORGETTING, MAX_VARIANCE, CHECK_COUNT, CURSOR, GRADIENT_GAIN, LEAKAGE, IS_NORMALIZED = (
    range(8)
)
"""The fields of a law's settings."""

_MAX_MAGNITUDE = 1e100
_REGULARIZATION = 1e-3
"""Added to |ζ|², to bound the step for a sample at which every strength is near 0."""


def compute_output(row: Any, state: Any) -> float:
    """F = base + θ·ζ"""
    total: float = row[BASE]
    for i in range(state.shape[1]):
        total += state[THETA, i] * row[ZETA + i]
    # The engine's own result is the default where no rule fires, and NaN for an invalid input.
    return (
        total
        if row[TOTAL_STRENGTH] > 0.0 and row[INITIAL_OUTPUT] == row[INITIAL_OUTPUT]
        else float(row[INITIAL_OUTPUT])
    )


def _compute_error(row: Any, state: Any, signal: float, is_target: bool) -> float:
    size = 0.0
    for i in range(state.shape[1]):
        size += abs(row[ZETA + i] * state[SCALE, i])
    value = compute_output(row, state)
    error = signal - value if is_target else signal
    return (
        error
        if row[TOTAL_STRENGTH] > 0.0 and abs(error) + abs(value) + size < _MAX_MAGNITUDE
        else NAN
    )


def _apply_dead_zone(error: float, zone: float) -> float:
    """Return the part of the error that is outside the dead zone."""
    return error - clip(error, -zone, zone)


def _clip_theta(state: Any) -> None:
    for i in range(state.shape[1]):
        state[THETA, i] = clip(state[THETA, i], state[LOW, i], state[HIGH, i])


def _is_in_dead_zone(error: float, zone: float) -> bool:
    """Count the NaN of a rejected sample as inside; with no dead zone, an error of 0 is not."""
    return not (abs(error) > zone or (error == 0.0 and zone == 0.0))


def step_gradient(
    row: Any, state: Any, settings: Any, _: Any, signal: float, is_target: bool
) -> float:
    """θ += gain · (ζ e / m - σ (θ - θ₀)), where m is |ζ|² if the law is normalised, or else 1."""
    error = _compute_error(row, state, signal, is_target)
    if _is_in_dead_zone(error, settings[DEAD_ZONE]):
        return error
    count, norm = state.shape[1], _REGULARIZATION
    for i in range(count):
        offset = state[GRADIENT_MIDDLE, i] * row[ZETA + int(state[GRADIENT_INTERCEPT, i])]
        state[IMAGE, i] = state[GRADIENT_SCALE, i] * (row[ZETA + i] - offset)
        norm += state[IMAGE, i] * state[IMAGE, i]
    decay = settings[GRADIENT_GAIN] * settings[LEAKAGE]
    for i in range(count if decay > 0.0 else 0):
        state[THETA, i] -= decay * (state[THETA, i] - state[INITIAL, i])
    step_size = settings[GRADIENT_GAIN] * _apply_dead_zone(error, settings[DEAD_ZONE])
    step_size /= norm if settings[IS_NORMALIZED] > 0.0 else 1.0
    for i in range(count):
        step = step_size * state[IMAGE, i] * state[GRADIENT_SCALE, i]
        state[THETA, i] += step
        state[THETA, int(state[GRADIENT_INTERCEPT, i])] -= state[GRADIENT_MIDDLE, i] * step
    _clip_theta(state)
    return error


def step_least_squares(
    row: Any, state: Any, settings: Any, matrices: Any, signal: float, is_target: bool
) -> float:
    """θ += P ζ e / (λ + ζᵀPζ), in Potter's form: P = S Sᵀ, which rounding cannot make indefinite.

    `matrices` holds S, and then a scratch matrix.
    """
    error = _compute_error(row, state, signal, is_target)
    if _is_in_dead_zone(error, settings[DEAD_ZONE]):
        return error
    count, root, forgetting = state.shape[1], matrices[0], settings[FORGETTING]
    variance = _multiply_transposed(root, row[ZETA:], state[IMAGE])
    total = forgetting + variance
    if 0.5 * (1.0 - forgetting) < variance < 1.5 * (1.0 - forgetting):
        # Only a constant input gives this variance. Apply directional forgetting, along ζ alone.
        _downdate_root(root, state, (1.0 - 1.0 / sqrt(total)) / variance, 1.0)
    else:
        _downdate_root(
            root, state, 1.0 / (total + sqrt(forgetting * total)), 1.0 / sqrt(forgetting)
        )
    step_size = _apply_dead_zone(error, settings[DEAD_ZONE]) / total
    for i in range(count):
        state[THETA, i] += step_size * state[GAIN, i]
    for _ in range(int(settings[CHECK_COUNT])):
        settings[CURSOR] = (settings[CURSOR] + 1.0) % count
        _limit_variance(root, state, int(settings[CURSOR]), settings[MAX_VARIANCE])
    _project_theta(state, matrices)
    return error


def _multiply_transposed(root: Any, vector: Any, image: Any) -> float:
    """Set image = Sᵀ·vector. Return its squared norm, which is the variance of vector·θ."""
    for j in range(len(image)):
        image[j] = 0.0
    for i in range(len(image)):
        entry = vector[i]
        if entry != 0.0:
            for j in range(len(image)):
                image[j] += entry * root[i, j]
    return _compute_dot(image, image)


def _compute_dot(a: Any, b: Any) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


def _downdate_root(root: Any, state: Any, factor: float, growth: float) -> None:
    """Set GAIN = S f, and then S = growth · S (I - factor · f fᵀ), where f is IMAGE."""
    image = state[IMAGE]
    for i in range(len(image)):
        state[GAIN, i] = _compute_dot(root[i], image)
    for i in range(len(image)):
        root_row, decrement = root[i], growth * factor * state[GAIN, i]
        for j in range(len(image)):
            root_row[j] = growth * root_row[j] - decrement * image[j]


def _limit_variance(root: Any, state: Any, index: int, max_variance: float) -> None:
    """Prevent wind-up: if one parameter's variance is too large, add a pseudo-measurement of it.

    That does not change θ, nor P in the directions that the samples excite.
    """
    for i in range(state.shape[1]):
        probe = state[MIDDLE, i] if state[INTERCEPT, i] == index else 0.0
        state[PROBE, i] = (1.0 if i == index else probe) / state[SCALE, index]
    variance = _multiply_transposed(root, state[PROBE], state[IMAGE])
    if variance > 2.0 * max_variance:
        _downdate_root(root, state, (1.0 - sqrt(max_variance / variance)) / variance, 1.0)


def _project_theta(state: Any, matrices: Any) -> None:
    """Move θ to the nearest point within the bounds, in the norm of P⁻¹.

    In that norm, clipping can increase the distance to the ideal θ. This is principal pivoting:
    first in blocks, which is fast, and then by Murty's rule of one at a time, which terminates.
    """
    count, violation_count = state.shape[1], 0
    for i in range(count):
        state[UNCONSTRAINED, i], state[SIDE, i] = state[THETA, i], _find_violated_side(state, i)
        violation_count += state[SIDE, i] != 0.0
    for attempt in range(10 * count + 10 if violation_count else 0):
        active_count = 0
        for i in range(count):
            if state[SIDE, i] != 0.0:
                state[ACTIVE, active_count] = i
                active_count += 1
        _solve_active_bounds(state, matrices[0], matrices[1], active_count)
        if not _update_active_set(state, count if attempt < 6 else 1):
            break
    _clip_theta(state)


def _find_violated_side(state: Any, i: int) -> float:
    """Return 1 if θ must rise to its bound, -1 if it must fall to it, or 0."""
    value = state[THETA, i]
    return 1.0 if value < state[LOW, i] else -1.0 if value > state[HIGH, i] else 0.0


def _solve_active_bounds(state: Any, root: Any, system: Any, active_count: int) -> None:
    """Set θ = UNCONSTRAINED + Σ MULTIPLIER·(column of P), so that active bounds hold."""
    multipliers, image = state[MULTIPLIER], state[IMAGE]
    for a in range(active_count):
        i = int(state[ACTIVE, a])
        multipliers[a] = state[LOW if state[SIDE, i] > 0.0 else HIGH, i] - state[UNCONSTRAINED, i]
        for b in range(a + 1):
            entry = _compute_dot(root[i], root[int(state[ACTIVE, b])])
            total = entry - _compute_dot(system[a, :b], system[b, :b])
            # Cholesky's factor. Rounding must not leave a pivot at or below 0.
            system[a, b] = total / system[b, b] if b < a else sqrt(select_max(total, 1e-14 * entry))
        multipliers[a] = (multipliers[a] - _compute_dot(system[a, :a], multipliers[:a])) / system[
            a, a
        ]
    for j in range(state.shape[1]):
        image[j] = 0.0
    for a in range(active_count - 1, -1, -1):
        multipliers[a] /= system[a, a]
        for b in range(a):
            multipliers[b] -= multipliers[a] * system[a, b]
        root_row, multiplier = root[int(state[ACTIVE, a])], multipliers[a]
        for j in range(len(image)):
            image[j] += multiplier * root_row[j]
    for j in range(len(image)):
        state[THETA, j] = state[UNCONSTRAINED, j] + _compute_dot(root[j], image)


def _update_active_set(state: Any, max_changes: int) -> bool:
    """Activate violated bounds, and release those with a negative multiplier. False if none."""
    a, changes = 0, 0
    for i in range(state.shape[1]):
        side = state[SIDE, i]
        is_released = side != 0.0 and side * state[MULTIPLIER, a] < 0.0
        a += side != 0.0
        if changes < max_changes and (
            is_released or (side == 0.0 and _find_violated_side(state, i) != 0.0)
        ):
            state[SIDE, i] = 0.0 if is_released else _find_violated_side(state, i)
            changes += 1
    return changes > 0
