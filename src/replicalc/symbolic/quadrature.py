"""The panels for an integral in mpmath: they end at the features of its integrand, and cover all its weight."""

import itertools

from replicalc.errors import DerivationError
from replicalc.symbolic.features import Features, Function
from replicalc.symbolic.panels import Singular, over_panels
from replicalc.symbolic.precision import Context, Number


class Hopeless(DerivationError):
    """An integral that more digits would not help."""


def integrate(mp: Context, f: Function, features: Features, digits: int) -> tuple[Number, Number]:
    """The integral of ``f`` and an estimate of its error, which aims at ``digits`` digits of that of ``|f|``."""
    panels, size = _panels(mp, f, features, digits)
    try:
        return over_panels(mp, f, panels, features.singular, size, digits)
    except Singular as failure:
        raise (Hopeless if failure.is_finite else DerivationError)(str(failure)) from None


def _panels(
    mp: Context, f: Function, features: Features, digits: int
) -> tuple[list[tuple[Number, Number]], Number]:
    """The panels that cover all the weight of ``f``, and roughly the integral of ``|f|``."""
    edges = sorted(features.edges)
    points = sorted(features.samples | {(a + b) / 2 for a, b in itertools.pairwise(edges[1:-1])})
    lengths = [(c - a) / 2 for a, c in zip(points[:1] + points[:-1], points[1:] + points[-1:], strict=True)]
    # A sample at an edge may sit on a jump or a pole. Its neighbours speak for it.
    shares = {
        k: abs(f(point)) * length
        for k, (point, length) in enumerate(zip(points, lengths, strict=True))
        if point not in features.places and not mp.isnan(f(point))
    }
    size = mp.fsum(shares.values())
    if not 0 < size < mp.inf:
        raise DerivationError(
            "it is infinite" if size else "no point was found where it is real and not zero"
        )
    weighty = [k for k, share in shares.items() if share > size * mp.mpf(10) ** (-digits - 5)]
    low = points[weighty[0] - 1] if weighty[0] > 1 else edges[0]
    high = points[weighty[-1] + 1] if weighty[-1] < len(points) - 2 else edges[-1]
    width = max(abs(points[weighty[0]]), abs(points[weighty[-1]]))
    if width > features.reach:
        raise DerivationError("it oscillates over too wide a range")
    if any(
        k in weighty and mp.isinf(end) and shares[k] > size / 1000
        for k, end in ((0, low), (len(points) - 1, high))
    ):
        raise Hopeless("it does not decay")
    for point in points:
        if abs(point) < 1.5 * width and point not in features.places and mp.isnan(f(point)):
            raise DerivationError(f"it has no real value at {mp.nstr(point, 6)}")

    # Rounding inside the integrand, as in 1 - H(-20), shows when the same points are taken with more digits.
    checked = [k for k in shares if low <= points[k] <= high]
    found = [f(points[k]) for k in checked]
    with mp.extraprec(mp.prec):
        change = mp.fsum(
            abs(f(points[k]) - each) * lengths[k] for k, each in zip(checked, found, strict=True)
        )
    if not change <= size * mp.mpf(10) ** -digits:
        raise DerivationError("its terms cancel too many digits")

    # A tail that falls like a power is one panel, from beyond the last feature.
    last = 32 * max([1, *(abs(each) for each in features.places if low <= each <= high)])
    kept = [each for each in edges if abs(each) <= last or each in (edges[0], edges[-1])]
    kept = edges if max(-low, high) <= last or mp.isfinite(edges[-1] - edges[0]) else kept
    return [(a, b) for a, b in itertools.pairwise(kept) if b > low and a < high], size
