"""Checks of the machine that a solver is asked about."""

from functools import lru_cache

from replicalc.averages.votes import orthant_distance
from replicalc.errors import InvalidInput, NoSolution
from replicalc.inputs import is_infinite, positive_number, unit_count
from replicalc.model.decoders import Decoder, parse_decoder
from replicalc.model.weights import SPHERICAL, Weights
from replicalc_generated import storage


def finite_machine(K: object, decoder: object, activation: object = "sign") -> Decoder:
    """The decoder of a machine with finitely many sign units."""
    if is_infinite(K):
        raise InvalidInput(
            "K=inf is not valid here: the entropies of internal representations grow like ln K and have no limit. "
            "Give a whole number from 1 to 10**100."
        )
    count = unit_count(K)
    if not (isinstance(activation, str) and activation.strip().lower() == "sign"):
        raise InvalidInput(
            f"activation={str(activation)[:60]!r} needs K=inf, and K={count:.6g} is finite. "
            "At finite K the units are sign units."
        )
    return parse_decoder(decoder, count)


@lru_cache(maxsize=256)
def gardner_capacity(decoder: Decoder, weights: Weights = SPHERICAL) -> tuple[float, float]:
    """The load at which q reaches 1, and a bound on its error."""
    distance, error = orthant_distance(decoder)
    capacity, most = (
        weights.capacity_share * float(storage.gardner_capacity(distance - each)) for each in (0, error)
    )
    return capacity, most - capacity


def storable_load(alpha: object, decoder: Decoder, weights: Weights = SPHERICAL) -> float:
    """A load below the Gardner capacity. Above it a quadrature rule could show a false saddle point."""
    load = positive_number("alpha", alpha)
    capacity, error = gardner_capacity(decoder, weights)
    if load >= capacity - error:
        raise NoSolution(
            f"No saddle point exists for alpha={load:g}: for K={decoder.K:.6g} the overlap q reaches 1 at the "
            f"Gardner capacity {capacity:.7g}. Give a load between 0 and that."
        )
    return load
