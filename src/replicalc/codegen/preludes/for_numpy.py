"""Special functions that keep their accuracy in the tails, and quadrature rules for Gaussian averages."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Final, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

# A numpy.float64 where every argument is a scalar, and otherwise a float64 array of the broadcast shape.
Floats: TypeAlias = Any
Integrands: TypeAlias = Callable[[Floats], tuple[Floats, ...]]

DEFAULT_STEP = 0.1
_REACH = 10.0  # the Gaussian density is below 1e-22 from here on
_UNDERFLOW = 39.0  # and below the smallest double from here on
_WIDEST_SCALE = 1.5  # of the sinh map, which must still resolve the Gaussian itself
# By resolution: the step of the trapezoid rule, the nodes in a panel, and how far out the rules go.
RESOLUTIONS: Final = (
    (0.35, 4, 6.0),
    (0.2, 7, 7.5),
    (0.13, 10, 9.0),
    (0.1, 14, 10.0),
    (0.05, 19, 16.0),
    (0.033, 28, 30.0),
)
_BLOCK = 2**17  # entries of an innermost array
_SMALL_BLOCK = 2**14  # a dozen such arrays live at once, and larger ones are paged in anew at each call
_PROBES = 12
_MOST_ROOT_STEPS = 200


def as_float(value: ArrayLike) -> Floats:
    """``value`` in float64, so that integers neither overflow nor divide badly."""
    if isinstance(value, float):
        return np.float64(value)
    if type(value) is np.ndarray and value.dtype == np.float64 and value.ndim:
        return value
    array = np.asarray(value)
    if value is None or array.dtype.kind not in "fiubO":
        raise TypeError(f"{value!r} is not valid. Give a real number or an array of them.")
    return array.astype(np.float64, copy=False)[()]


def spread(value: Floats, *others: Floats) -> Floats:
    """A copy of ``value`` with the shape it would have if it depended on ``others`` too."""
    if len(others) > 31:  # more than NumPy broadcasts at once
        return spread(spread(value, *others[:31]), *others[31:])
    shape = np.broadcast(value, *others).shape
    return np.full(shape, value, dtype=np.float64) if shape else np.float64(value)


def log_of_K(K: ArrayLike | None, log_K: ArrayLike | None) -> Floats:
    """ln K from whichever of the two is given. ``K`` may be an integer beyond the range of doubles."""
    if log_K is not None and K is None:
        return as_float(log_K)
    if K is None or log_K is not None:
        raise TypeError("Give either K or log_K, and not both.")
    counts = np.asarray(K)
    if not np.all(counts >= 1):
        raise ValueError(f"K={K} is not valid. Give a number from 1 up.")
    if counts.dtype == object:
        return np.vectorize(math.log, otypes=[np.float64])(counts)[()]
    return np.log(as_float(counts))


def check_terms(terms: int, available: int) -> None:
    """Refuse a number of terms that the expansion does not have."""
    if isinstance(terms, bool) or not isinstance(terms, int | np.integer) or not 1 <= terms <= available:
        raise ValueError(f"terms={terms!r} is not valid. Give a whole number from 1 to {available}.")


def H(u: ArrayLike) -> Floats:
    """The Gaussian tail: the chance that a standard normal exceeds ``u``."""
    return special.ndtr(-as_float(u))


def log_H(u: ArrayLike) -> Floats:
    """ln H(u), also where H underflows."""
    return special.log_ndtr(-as_float(u))


def hazard(u: ArrayLike) -> Floats:
    """R(u), the Gaussian density over its tail H(u)."""
    return math.sqrt(2 / math.pi) / special.erfcx(as_float(u) * math.sqrt(0.5))


def factorial(u: ArrayLike) -> Floats:
    """Gamma(u + 1). SciPy's own is 0 for a negative u."""
    return special.gamma(as_float(u) + 1)


def _partial_fractions(depth: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Write 1/(u + 2/(u + 3/(u + ...))), cut at ``depth``, as the sum of residue / (u + pole / u)."""
    roots, vectors = np.linalg.eigh(np.diag(np.sqrt(np.arange(2.0, depth + 1)), -1))
    residues = vectors[0, depth // 2 :] ** 2
    return roots[depth // 2 :] ** 2, residues / residues.sum()


_POLES, _RESIDUES = _partial_fractions(64)


def hazard_excess(u: Floats, R: Floats = None) -> Floats:
    """R(u) - u, from Laplace's continued fraction where the difference cancels. Pass ``R`` if it is known."""
    u = as_float(u)
    excess = np.asarray((hazard(u) if R is None else R) - u)
    far = np.asarray(u > 2.5)
    if far.any():
        column = np.asarray(u)[far][:, None]
        excess[far] = (1 / (column + _POLES / column)) @ _RESIDUES
    return excess[()]


def gaussian_rule(
    width: float, step: float = DEFAULT_STEP, reach: float = _REACH
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """A quadrature rule for the mean over a standard normal, which resolves a thin layer at x = 0.

    It is the trapezoid rule in t, where x = scale * sinh(t) and the scale follows the layer.

    Parameters
    ----------
    width : float
        The width of the layer: 1/a for a function of a*x. It may be infinite.
    step : float
        The spacing in t. The error falls roughly like exp(-3 / step), and is that of rounding by default.
    reach : float
        The largest |x|.

    Returns
    -------
    x, weights : ndarray
        An odd number of ascending nodes with ``x[::-1] == -x``, and positive weights that sum to 1.
    """
    if not (width >= 1e-300 and 0 < step <= 1):
        raise ValueError(f"width={width}, step={step} is not valid. Give width >= 1e-300 and 0 < step <= 1.")
    width, step = float(width), float(step)
    scale = 1 / math.hypot(1 / width, 1 / _WIDEST_SCALE)
    sinh, cosh = _sinh_map(int(math.asinh(reach / scale) / step), step)
    x = scale * sinh
    weights = cosh * np.exp(-0.5 * x * x)
    return x, weights / weights.sum()


@functools.lru_cache(maxsize=128)
def _sinh_map(count: int, step: float) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    # With few bits in the step, its multiples are exact: rounding t = 250 would move a node by 3e-14.
    t = np.arange(-count, count + 1) * float(np.float32(step))
    return np.copysign(np.sinh(np.abs(t)), t), np.cosh(np.abs(t))


@functools.cache
def gauss_legendre(count: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Gauss-Legendre nodes and weights on (0, 1). The arrays are shared, and cannot be written to."""
    nodes, weights = np.polynomial.legendre.leggauss(count)
    nodes, weights = (nodes + 1) / 2, weights / 2
    nodes.flags.writeable = weights.flags.writeable = False
    return nodes, weights


def panel_rule(edges: Floats, count: int) -> tuple[Floats, Floats]:
    """Gauss-Legendre nodes and weights between each two ``edges``, which ascend along the first axis."""
    column, flat = (count, *[1] * (edges.ndim - 1)), (len(edges[1:]) * count, *edges.shape[1:])
    nodes, weights = gauss_legendre(count)
    starts = edges[:-1, None]
    widths = edges[1:, None] - starts
    return (starts + widths * nodes.reshape(column)).reshape(flat), (
        widths * weights.reshape(column)
    ).reshape(flat)


def cases(u: Floats, above: Floats, below: Floats) -> Floats:
    """``above`` where u > 0, and ``below`` elsewhere."""
    chosen: Floats = np.where(u > 0, above, below)
    return chosen[()]


def rising_root(equation: Integrands) -> Floats:
    """Where a rising function vanishes, for each entry of an array. ``equation`` gives it with its slope.

    Newton's method starts from 0. Where it leaves the bracket or is slow, that is widened or halved instead.
    """
    root, low, high, last = map(as_float, (0.0, -np.inf, np.inf, np.inf))
    is_found: Any = np.False_
    for _ in range(_MOST_ROOT_STEPS):
        value, slope = equation(root)
        low, high = np.where(value < 0, root, low), np.where(value > 0, root, high)
        step = np.where(value == 0, 0.0, -value / np.where(slope < np.inf, slope, np.nan))
        size, trial = np.abs(step), root + step
        is_small = size <= 1e-14 * np.abs(root)
        is_good = is_small | ((low < trial) & (trial < high) & (size <= 0.6 * last))
        if not is_good.all():
            outwards = root - np.sign(value) * 4 * np.where(root == 0, 0.25, np.abs(root))
            trial = np.where(is_good, trial, np.where(high - low < np.inf, (low + high) / 2, outwards))
            is_small |= np.isnan(value) | (high - low <= 1e-15 * np.abs(root))
        root, last = np.where(is_found, root, trial), np.abs(trial - root)
        if (is_found := is_found | is_small).all():
            break
    return np.where(is_found, root, np.nan)[()]


def _at_nodes(integrands: Integrands, x: Floats, nested: int) -> Sequence[Floats]:
    """The integrands at nodes ``x``: in blocks if averages are ``nested`` inside, each an axis more."""
    count = max(1, _BLOCK * len(x) // (x.size * 200**nested))
    if not nested or count >= len(x):
        return integrands(x)
    blocks = [
        np.broadcast_arrays(x[k : k + count], *integrands(x[k : k + count])) for k in range(0, len(x), count)
    ]
    return [np.concatenate(column) for column in zip(*blocks, strict=True)][1:]


def _shape(arrays: Sequence[Floats]) -> tuple[int, ...]:
    """The shape that these broadcast to."""
    shapes = {getattr(each, "shape", ()) for each in arrays} - {()}
    return np.broadcast_shapes(*shapes) if len(shapes) > 1 else max(shapes, default=())


def _largest(size: Floats, least: float) -> float:
    """The largest finite entry."""
    largest = float(size.max(initial=least) if size.ndim else max(size, least))
    return largest if largest < math.inf else float(size.max(initial=least, where=size < np.inf))


def _added(blocks: list[list[Floats]]) -> list[Floats]:
    return blocks[0] if len(blocks) == 1 else [sum(column) for column in zip(*blocks, strict=True)]


def average(
    integrands: Integrands,
    slopes: Sequence[Floats],
    inputs: Sequence[Floats],
    resolution: float | None = None,
    nested: int = 0,
) -> list[Floats]:
    """The means of ``integrands(x)`` over a standard normal x, for functions of ``slope * x``.

    ``inputs`` are the arrays that the integrands depend on: x gets a new axis in front of theirs.
    """
    steepest = 1e-3
    for slope in slopes:
        steepest = _largest(np.abs(slope), steepest)
    step, _, reach = (DEFAULT_STEP, 0, _REACH) if resolution is None else RESOLUTIONS[int(resolution)]
    x, weights = gaussian_rule(1 / min(steepest, 1e300), step, reach)
    shape = _shape(inputs)
    x, count = x.reshape(-1, *[1] * len(shape)), _BLOCK // (math.prod(shape) or 1) or 1
    blocks = []
    for k in range(0, len(x), count):
        part, values = weights[k : k + count], _at_nodes(integrands, x[k : k + count], nested)
        blocks.append([(part @ each.reshape(len(part), -1)).reshape(each.shape[1:])[()] for each in values])
    return _added(blocks)


def _places(layers: Sequence[tuple[Floats, Floats]]) -> list[tuple[Floats, Floats]]:
    """The centre and the steepness of each layer. Layers with one centre become one."""
    places: list[tuple[Floats, Floats]] = []
    for slope, offset in layers:
        steepness = np.fmax(np.abs(slope), 1e-100)
        centre = np.fmin(np.fmax(-offset / np.copysign(steepness, slope), -1e100), 1e100)
        for index, (other, other_steepness) in enumerate(places):
            if (np.abs(centre - other) <= 1e-14 * np.abs(other)).all():
                places[index] = (other, np.maximum(steepness, other_steepness))
                break
        else:
            places.append((centre, steepness))
    return places


@functools.lru_cache(maxsize=128)
def _thirds(count: int, axes: int) -> NDArray[np.float64]:
    distances = 3.0 ** -np.arange(count)
    return np.concatenate((-distances, [0], distances)).reshape(-1, *[1] * axes)


def _edges(even: Floats, places: Sequence[tuple[Floats, Floats]], order: int) -> Floats:
    """``even``, and edges that close in on each layer. The finest rules go on, in case of a cusp."""
    parts = [even]
    further = 6 * max(order - 14, 0) // max(len(places), 2)  # shared, since nesting squares their cost
    for centre, steepness in places:
        if steepest := _largest(steepness, 0.0):
            count = math.ceil(math.log(max(steepest, 1.0), 3) + 0.3) + further
            parts.append(centre + _thirds(count, even.ndim - 1))
    edges, start = np.empty((sum(map(len, parts)), *_shape([part[0] for part in parts]))), 0
    for part in parts:
        edges[start : start + len(part)] = part
        start += len(part)
    edges.sort(axis=0)
    return edges


def _in_blocks(
    edges: Floats, order: int, shape: tuple[int, ...], entries: int
) -> Iterator[tuple[Floats, Floats]]:
    """`panel_rule` for a few panels at a time, so that integrands of this ``shape`` need little memory."""
    count = entries // (order * math.prod(shape) or 1) or 1
    return (panel_rule(edges[k : k + count + 1], order) for k in range(0, len(edges) - 1, count))


def _sum(weights: Floats, values: Floats) -> Floats:
    """The weighted sum over the nodes. One without weight may lie on a step, where a value need not exist."""
    total = np.einsum("i...,i...->...", weights, values)
    is_finite = np.isfinite(total).all() if total.ndim else math.isfinite(total)
    return total if is_finite else np.where(weights > 0, weights * values, 0.0).sum(axis=0)


def _panel_reach(resolution: int, pull: float) -> int:
    """Even, and beyond that of the rule before: two that end together cannot see the tail they drop."""
    reach = 0.0
    for _, _, least in RESOLUTIONS[: resolution + 1]:
        reach = max(math.hypot(least, pull) + min(pull, 3.0), reach + 2)
    return 2 * math.ceil(min(reach, _UNDERFLOW) / 2)


def panel_average(
    integrands: Integrands,
    layers: Sequence[tuple[Floats, Floats]],
    inputs: Sequence[Floats],
    resolution: float = 4,
    nested: int = 0,
) -> list[Floats]:
    """Like `average`, for functions of ``slope * x + offset``, with perhaps a kink or step at its 0."""
    order = RESOLUTIONS[int(resolution)][1]
    places, shape = _places(layers), _shape(inputs)
    # A layer pulls the weight of the integrand towards itself, but no further than this.
    pull = max(_largest(abs(centre) * np.minimum(steepness, 1.0) ** 2, 0.0) for centre, steepness in places)
    reach = _panel_reach(int(resolution), pull)
    even = np.arange(-reach, reach + 1, 2.0).reshape(-1, *[1] * len(shape))
    within = [(centre, steepness * (abs(centre) < reach + 1)) for centre, steepness in places]
    edges = np.minimum(np.maximum(_edges(even, within, order), -reach), reach)
    blocks = []
    for x, weights in _in_blocks(edges, order, shape, _BLOCK if nested else _SMALL_BLOCK // 2):
        weights *= np.exp(-0.5 * x * x)
        blocks.append(
            [weights.sum(axis=0), *(_sum(weights, each) for each in _at_nodes(integrands, x, nested))]
        )
    total, *sums = _added(blocks)
    return [each / total for each in sums]  # so that even a coarse rule tells a mean of tanh from 1


def _windows(
    height: Callable[[Floats], Floats], low: Floats, high: Floats, depth: float, rounds: int = 60
) -> tuple[Floats, Floats]:
    """From each ``low`` to its ``high``, the part on which ``height`` is within ``depth`` of its peak."""
    middles = ((np.arange(_PROBES) + 0.5) / _PROBES).reshape(-1, *[1] * low.ndim)
    for _ in range(rounds):
        cell = (high - low) / _PROBES
        trial = low + (high - low) * middles
        heights = np.fmax(height(trial.reshape(-1, *low.shape[1:])).reshape(trial.shape), -np.inf)
        peak = heights.max(axis=0)
        kept = heights >= peak - depth
        first, last = kept.argmax(axis=0), _PROBES - kept[::-1].argmax(axis=0)
        low, high = low + cell * np.maximum(first - 0.5, 0), low + cell * np.minimum(last + 0.5, _PROBES)
        if ((last - first > _PROBES // 3) | (cell <= 1e-15 * np.abs(low))).all():
            break
    return low, high


def tilted_average(
    log_weight: Integrands,
    integrands: Integrands,
    layers: Sequence[tuple[Floats, Floats]],
    inputs: Sequence[Floats],
    resolution: float,
    nested: int = 0,
) -> list[Floats]:
    """ln E exp(F), and the other integrands' means under the weight exp(F). Both functions give F first.

    The weight may peak far out in the Gaussian's tail. Its peak is looked for between each two layers.
    """
    _, order, reach = RESOLUTIONS[int(resolution)]
    places, shape = _places(layers), _shape(inputs)
    far = 40 + sum(2 * np.abs(centre) + 4 * steepness for centre, steepness in places) + np.zeros(shape)
    if not places:
        far += 1000
    ends = np.sort(np.broadcast_arrays(-far, far, *(centre for centre, _ in places)), axis=0)
    low, high, depth = ends[:-1], ends[1:], min(reach, 10.0) ** 2 / 2

    def height(y: Floats) -> Floats:
        return _at_nodes(log_weight, y, nested)[0] - 0.5 * y * y

    if _largest(far, 0.0) > 1e9:  # the peak's order of magnitude first, which saves a hundred rounds
        first, last = np.arcsinh(low), np.arcsinh(high)
        start, stop = _windows(lambda t: height(np.sinh(t)), first, last, depth, 3)
        low, high = (
            np.where(start > first, np.sinh(start), low),
            np.where(stop < last - 1e-9, np.sinh(stop), high),
        )
    low, high = _windows(height, low, high, depth)
    even = (low + (high - low) * np.linspace(0, 1, 7).reshape(-1, *[1] * low.ndim)).reshape(-1, *shape)
    edges = np.minimum(np.maximum(_edges(even, places, order), low[0]), high[-1])
    # An integrand may outgrow the weight. That shows only if each rule goes further than the one before.
    margins = (high - low) * (reach / 10 - 0.5)
    edges = np.concatenate((low[:1] - margins[:1], edges, high[-1:] + margins[-1:]))
    peak, sums, outermost = np.float64(-1e308), list[Floats](), list[Floats]()
    for y, weights in _in_blocks(edges, order, shape, _SMALL_BLOCK):
        log_weights, *values = _at_nodes(integrands, y, nested)
        if (is_undefined := np.isnan(log_weights)).any():
            # Within rounding of a kink, or far in a tail, a weight that vanishes may come out negative.
            is_negligible = (weights < 1e-13 * (1 + np.abs(y))) | (y < low[0]) | (y > high[-1])
            weights = np.where(is_undefined & is_negligible, 0.0, weights)
        heights = np.where(weights > 0, log_weights - 0.5 * y * y, -np.inf)
        earlier, peak = peak, np.maximum(peak, heights.max(axis=0))
        weights *= np.exp(heights - peak)
        block = [weights.sum(axis=0), *(_sum(weights, each) for each in values)]
        sums = _added([[each * np.exp(earlier - peak) for each in sums], block]) if sums else block
        outermost = [outermost[0] if outermost else heights[0], heights[-1]]
    # A weight that still grows at the end of the search has no mean, or one that was not seen.
    lost = (np.maximum(*outermost) > peak - 5) & ((low[0] <= -far) | (high[-1] >= far))
    log_total = peak + np.log(sums[0] / math.sqrt(2 * math.pi))
    return [np.where(lost | (sums[0] == 0), np.nan, log_total)[()], *(each / sums[0] for each in sums[1:])]
