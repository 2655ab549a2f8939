"""Storing random patterns: Gardner's volume, and the internal representations that it splits into."""

from typing import Any

from replicalc.averages.work import OutOfWork
from replicalc.committee.storage import Count, Gardner, Spectrum, Storage, counting_problem, storable_load
from replicalc.inputs import positive_number
from replicalc.model.decoders import Decoder
from replicalc.model.setting import Setting, finite_machine, setting_of
from replicalc.solve import advice, breaking
from replicalc.solve.accuracy import Targets, checked_tolerance, default_tolerance
from replicalc.solve.guard import guarded
from replicalc.solve.one_field import saddle as one_field
from replicalc.solve.results import CountResult, DominantResult, GardnerResult, SpectrumResult
from replicalc.solve.votes.saddle import Saddle, find_saddle
from replicalc.solve.votes.warm_start import Paths
from replicalc_generated import storage

# A single unit has one internal representation: it fills the whole volume, and its overlap is q.
_ONE_REPRESENTATION = {"q_star": "q", "one_minus_q_star": "one_minus_q", "entropy": ""}


def _saddle(problem: Storage, tol: float | None, paths: Paths | None) -> Saddle:
    return find_saddle(problem, Targets(tol or default_tolerance(problem.decoder.K)), paths)


def _single_unit(decoder: Decoder, alpha: object, tol: float | None, **sources: str) -> dict[str, Any]:
    """The perceptron's overlaps, and other fields under the names of their ``sources``; ``""`` is exactly 0."""
    setting = setting_of(1, decoder.name)
    fields = one_field.storage(
        setting.machine(teacher=False), positive_number("alpha", alpha), tol, entropy=True
    )
    for each in (fields, fields["uncertainty"]):
        own = {name: each[source] if source else 0.0 for name, source in sources.items()}
        del each["gardner_entropy"]
        each |= own
    return fields | setting.echo()


@guarded
def gardner(
    *,
    K: float,
    alpha: float,
    decoder: str = "committee",
    activation: object = "sign",
    weights: str = "spherical",
    margin: float = 0.0,
    constraint: object = None,
    ansatz: str = "RS",
    tol: float | None = None,
    warm_start: Paths | None = None,
) -> GardnerResult:
    """Gardner's volume of the weights that store ``alpha`` random patterns a weight: -g(1).

    Parameters
    ----------
    K : int or math.inf
        The number of hidden units.
    alpha : float
        The load, above 0 and below the Gardner capacity.
    decoder : str
        ``"committee"``, ``"parity"``, ``"and"``, or the output for 0, 1, ... K positive votes in digits.
    activation : str or sympy.Expr
        The units' activation, if K is infinite: a name, or an expression in ``x``.
    weights : str
        ``"spherical"``, or ``"binary"`` for weights of +1 and -1.
    margin : float
        At K = 1 or inf: the least stability of a stored pattern, in standard deviations of the output's field.
    constraint : str or sympy.Expr, optional
        At K = 1 or inf: the weight of a pattern in its stability ``x``, in place of ``Heaviside(x - margin)``.
    ansatz : str
        At K = 1 or inf, with spherical weights: ``"RS"``, ``"1RSB"``, ``"2RSB"``, ... or ``"full"``.
    tol : float, optional
        The accuracy to aim for. The default depends on K.
    warm_start
        `sweep` passes the saddle points of the neighbouring rows here. Leave it out.

    Raises
    ------
    InvalidInput, NoSolution, NotConverged
    """
    tol = checked_tolerance(tol)
    setting = setting_of(K, decoder, activation, weights, margin=margin, constraint=constraint, ansatz=ansatz)
    alpha = positive_number("alpha", alpha)
    fields = breaking.entropy(setting, alpha, tol) if setting.steps else None
    if fields is None:
        fields = _symmetric(setting, alpha, tol, warm_start)
        fields = breaking.unbroken(setting, fields) if setting.steps else fields
    return GardnerResult(**fields | setting.echo("activation", "weights", "margin", "constraint", "ansatz"))


def _symmetric(setting: Setting, alpha: float, tol: float | None, paths: Paths | None) -> dict[str, Any]:
    if_unstable = () if setting.steps else advice.if_unstable(setting)
    if decoder := setting.votes:
        problem = Gardner(decoder, storable_load(alpha, decoder, setting.weights), weights=setting.weights)
        saddle = _saddle(problem, tol, paths)
        fields = saddle.result_fields(problem, gardner_entropy="value")
        try:
            fields["notes"] += if_unstable if if_unstable and saddle.is_unstable(problem) else ()
        except OutOfWork:
            fields["notes"] += ("No work was left to examine its stability. The attribute stable does that.",)
    else:
        fields = one_field.storage(
            setting.machine(teacher=False), alpha, tol, entropy=True, if_unstable=if_unstable
        )
    fields["notes"] += advice.on_entropy(
        setting, fields["gardner_entropy"], fields["uncertainty"]["gardner_entropy"]
    )
    fields["notes"] += () if setting.steps else advice.on_load(setting, alpha)
    return fields


@guarded
def dominant(
    *,
    K: float,
    alpha: float,
    decoder: str = "committee",
    tol: float | None = None,
    warm_start: Paths | None = None,
) -> DominantResult:
    """The entropy N_D of the internal representations that dominate Gardner's volume, (23).

    The parameters are those of `gardner`, with a finite K.

    Examples
    --------
    >>> round(dominant(K=3, alpha=2.0).entropy, 6)
    0.506104
    """
    tol, machine = checked_tolerance(tol), finite_machine(K, decoder)
    if machine.K == 1:
        return DominantResult(
            **_single_unit(machine, alpha, tol, gardner_entropy="gardner_entropy", **_ONE_REPRESENTATION)
        )
    problem = Spectrum(machine, storable_load(alpha, machine))
    saddle = _saddle(problem, tol, warm_start)
    return DominantResult(**saddle.result_fields(problem, *_ONE_REPRESENTATION, gardner_entropy="value"))


@guarded
def count(
    *,
    K: float,
    alpha: float,
    decoder: str = "committee",
    tol: float | None = None,
    warm_start: Paths | None = None,
) -> CountResult:
    """The entropy N_R of all internal representations that can be realised: (18), at any K.

    The parameters are those of `gardner`, with a finite K. ``mu`` is 0 while alpha K <= 2, where every
    representation with the right outputs can be realised.
    """
    tol, machine = checked_tolerance(tol), finite_machine(K, decoder)
    if machine.K == 1:
        return CountResult(**_single_unit(machine, alpha, tol, mu="", entropy=""))
    problem = counting_problem(Gardner(machine, storable_load(alpha, machine)))
    fields = _saddle(problem, tol, warm_start).result_fields(
        problem, "entropy", mu="mu" if isinstance(problem, Count) else ""
    )
    if fields["mu"] <= fields["uncertainty"]["mu"]:
        fields |= {"mu": max(fields["mu"], 0.0), "branch": f"{fields['branch']}, mu = 0"}
    return CountResult(**fields)


@guarded
def spectrum(
    *,
    K: float,
    alpha: float,
    r: float,
    decoder: str = "committee",
    tol: float | None = None,
    warm_start: Paths | None = None,
) -> SpectrumResult:
    """The free energy g(r), (5), and its point (w, entropy) on the curve N(w) of the volumes' sizes.

    ``r`` is above 0; as it grows, larger and rarer volumes count. r = 1 is `dominant`, and r -> 0 is `count`.
    The other parameters are those of `gardner`, with a finite K. Sweep r for the whole curve.
    """
    tol, r = checked_tolerance(tol), positive_number("r", r)
    machine = finite_machine(K, decoder)
    if machine.K == 1:
        fields = _single_unit(
            machine, alpha, tol, w="gardner_entropy", g="gardner_entropy", **_ONE_REPRESENTATION
        )
        fields["g"] = float(storage.legendre(fields["w"], fields["w"], 1.0)[0])
    else:
        problem = Spectrum(machine, storable_load(alpha, machine), r=r)
        fields = _saddle(problem, tol, warm_start).result_fields(problem, *_ONE_REPRESENTATION, "g", "w")
    return SpectrumResult(**fields, r=r)
