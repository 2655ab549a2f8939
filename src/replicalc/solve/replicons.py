"""Whether a saddle point of the storage problem is stable."""

from typing import Any

from replicalc.committee.storage import Gardner, Spectrum, Storage, counting_problem, storable_load
from replicalc.errors import InvalidInput
from replicalc.inputs import positive_number
from replicalc.model.decoders import Decoder
from replicalc.model.setting import Setting, setting_of
from replicalc.solve import advice
from replicalc.solve.accuracy import Targets, checked_tolerance, replicon_tolerance
from replicalc.solve.guard import guarded
from replicalc.solve.one_field import saddle as one_field
from replicalc.solve.results import StabilityResult, mode_of
from replicalc.solve.votes.saddle import find_saddle
from replicalc.solve.votes.warm_start import Paths
from replicalc_generated import activations


@guarded
def stability(
    *,
    K: float,
    alpha: float,
    r: float,
    decoder: str = "committee",
    activation: object = "sign",
    weights: str = "spherical",
    margin: float = 0.0,
    constraint: object = None,
    tol: float | None = None,
    warm_start: Paths | None = None,
) -> StabilityResult:
    """The two replicons K^2 Delta, (33), at the saddle point of g(r). Negative is stable.

    ``r`` is 0 or above: 0 examines `count`, and 1 examines `gardner` and `dominant`. Other activations, weights and
    constraints than the paper's take r = 1, and have the mode 011 only. The other parameters are those of `gardner`.
    """
    tol, r = checked_tolerance(tol), positive_number("r", r, zero=True)
    setting = setting_of(K, decoder, activation, weights, margin=margin, constraint=constraint)
    if r != 1 and not setting.is_plain:
        raise InvalidInput(
            f"r={r:g} is not covered with binary weights, a margin or a constraint. Give r=1: other r need the theory "
            "of internal representations."
        )
    if setting.votes:
        fields = _with_votes(setting, setting.votes, alpha, r, tol, warm_start)
    else:
        fields = _with_one_field(setting, positive_number("alpha", alpha), r, tol)
    for mode in ("011", "122"):
        value, error = fields.setdefault(f"replicon_{mode}"), fields["uncertainty"].get(f"replicon_{mode}")
        fields[f"mode_{mode}"] = None if value is None else mode_of(value, error)
    if fields["mode_011"] == "unstable":
        fields["notes"] += advice.if_unstable(setting)
    return StabilityResult(**fields | setting.echo("activation", "weights", "margin", "constraint"), r=r)


def is_stable(arguments: dict[str, Any]) -> bool:
    """Whether no replicon is unstable at these arguments of `stability`, and no broken saddle point lies lower."""
    # Only the signs matter, and a rough solve mostly settles them.
    for tol in (0.1, 1e-3, None):
        modes = stability(**arguments, tol=tol)
        if "unstable" in (modes.mode_011, modes.mode_122):
            return False
        if modes.mode_011 == "stable" and (modes.mode_122 != "marginal" or modes.r == 0):
            break
    model = {name: each for name, each in arguments.items() if name not in ("alpha", "r")}
    return modes.r != 1 or not advice.has_lower_broken_point(setting_of(**model), modes.alpha)


def _with_votes(
    setting: Setting, decoder: Decoder, alpha: float, r: float, tol: float | None, paths: Paths | None
) -> dict[str, Any]:
    load = storable_load(alpha, decoder, setting.weights)
    problem: Storage = Gardner(decoder, load, replicons=True, weights=setting.weights)
    if setting.is_plain:
        problem = Spectrum(decoder, problem.alpha, replicons=True, r=r) if r else counting_problem(problem)
    saddle = find_saddle(problem, Targets(tol or replicon_tolerance(decoder.K)), paths)
    fields = saddle.result_fields(problem, "replicon_011", *["replicon_122"] * setting.is_plain)
    if setting.weights.is_discrete:
        solution = saddle.solution
        fields["notes"] += advice.on_entropy(setting, solution.fields["value"], solution.uncertainty["value"])
    return fields


def _with_one_field(setting: Setting, alpha: float, r: float, tol: float | None) -> dict[str, Any]:
    machine = setting.machine(teacher=False)
    # In the wide tree only sign units have internal representations, and so a mode 122 and an r other than 1.
    inner = {1.0: activations.SIGN_REPLICON_122, 0.0: activations.SIGN_COUNT_REPLICON_122}
    has_votes = machine.covariance.name == "sign" and setting.is_plain
    if not setting.decoder and r not in (inner if has_votes else [1]):
        rest = (
            " or r=0, or a finite K."
            if has_votes
            else ": other r need the internal representations of sign units."
        )
        raise InvalidInput(
            f"r={r:g} is not valid at K=inf with activation={machine.covariance.name!r}. Give r=1{rest}"
        )
    fields = one_field.storage(machine, alpha, tol, entropy=False)
    if setting.weights.is_discrete:
        volume = one_field.storage(machine, alpha, tol, entropy=True)
        fields["notes"] += advice.on_entropy(
            setting, volume["gardner_entropy"], volume["uncertainty"]["gardner_entropy"]
        )
    if (
        setting.decoder
    ):  # with a single unit q* = q, so the blocks lose their meaning and the two modes are one
        fields["replicon_122"], fields["uncertainty"]["replicon_122"] = (
            fields["replicon_011"],
            fields["uncertainty"]["replicon_011"],
        )
    elif has_votes:
        fields["replicon_122"], fields["uncertainty"]["replicon_122"] = inner[r], 0.0
    return fields
