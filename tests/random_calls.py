"""Seeded random calls of every solver and of `Potential`, and what must hold for each.

Call number n is the same in every run, so a study can be split, resumed, and any one call repeated:
``python tests/random_calls.py START STOP`` prints one JSON line a call.
"""

import contextlib
import dataclasses
import json
import math
import random
import resource
import signal
import sys
import time
import traceback
import warnings

import numpy as np

from random_potentials import FAMILIES, every_point
from replicalc import InvalidInput, NoSolution, NotConverged, ReplicalcError, solve
from replicalc.solve.accuracy import default_tolerance, replicon_tolerance, scale

SHARES = {
    "gardner": 20,
    "dominant": 14,
    "count": 14,
    "spectrum": 12,
    "stability": 10,
    "teacher": 20,
    "teacher_spectrum": 3,
    "capacity": 4,
    "learning_threshold": 3,
}
PART_SHARES = {"gardner": 34, "stability": 15, "teacher": 27, "capacity": 18, "perfect_learning": 6}
ACTIVATIONS = (
    "sign",
    "relu",
    "erf",
    "x",
    "x**2",
    "abs(x)",
    "tanh",
    "gelu",
    "step(x - 1)",
    "sin(2*x)",
    "x**3",
)
CONSTRAINTS = (
    "step(1 - abs(x))",
    "step(abs(x) - 1)",
    "step(x + 0.5) * step(2 - x)",
    "step(0.5 - abs(x - 1)) + step(0.5 - abs(x + 2))",
    "exp(-3 * step(-x))",
    "exp(-max(1 - x, 0)**2)",
    "sigmoid(4 * x)",
    "1e-30 * step(x)",
    "1e9 * relu(x)",
    "exp(-(x - 1)**2)",
)
CPU_LIMIT = 90  # seconds, after which a call counts as hanging
MEMORY_LIMIT = 2**30  # bytes by which a call may raise the peak of its process


class Hang(BaseException):
    """The call used up its CPU time."""


def decades(rng, low, high):
    return float(f"{10 ** rng.uniform(low, high):.4g}")


def draw_machine(rng, function):
    if function == "teacher_spectrum":
        K = rng.choices([1, 2, 3, 4, 5, 9], [20, 35, 30, 5, 2, 8])[0]
    else:
        low, high = rng.choices([(0, 0.6), (0.6, 1.2), (1.2, 3), (3, 8), (8, 100)], [40, 12, 10, 18, 20])[0]
        K = int(decades(rng, low, high)) + (rng.randrange(2) if low > 1 else 0)
        if rng.random() < 0.03:
            return math.inf, "committee"
    decoder = rng.choices(["committee", "parity", "and", "spelled"], [60, 14, 13, 13])[0]
    if decoder == "spelled":
        K = K if K <= 128 else rng.randint(2, 6)
        cut = rng.randint(1, K)
        digits = rng.choices("01", k=K + 1) if rng.random() < 0.6 else "0" * cut + "1" * (K + 1 - cut)
        decoder = "".join(digits)
    return K, decoder


def draw_storage_load(rng, K, decoder):
    """A load, and whether the default accuracy is promised there."""
    try:
        highest = solve.capacity(K=K, decoder=decoder, criterion="gardner").alpha
    except ReplicalcError:
        highest = 2.0
    # About a tenth past alpha_R, unless that is next to the Gardner capacity.
    log_K = math.log(min(K, 1e100))
    usual = min(0.92 * highest, 5 + 1.6 * log_K if decoder == "parity" else max(5.6 * log_K**0.5 - 2.2, 2))
    region = rng.choices(["usual", "low", "tiny", "high", "edge", "beyond"], [52, 26, 6, 5, 2, 9])[0]
    highest = min(highest, 1e150)
    alpha = {
        "usual": usual * rng.uniform(0.01, 1),
        "low": usual * decades(rng, -8, -1),
        "tiny": decades(rng, -320, -8),
        "high": usual * (highest / usual) ** rng.random(),
        "edge": highest * (1 - decades(rng, -12, -1)),
        "beyond": highest * (1 + decades(rng, -6, rng.choice([1, 150]))),
    }[region]
    return alpha, region in ("usual", "low")


def draw(number):
    """The solver's name, its arguments, and whether they lie in the range for which accuracy is promised."""
    rng = random.Random(number)
    return rng.choices([draw_plain, draw_parts, draw_potential], [35, 45, 20])[0](rng)


def draw_potential(rng):
    name = rng.choice(list(FAMILIES))
    family = FAMILIES[name]
    arguments = {each: decades(rng, *span) for each, span in family.ranges.items()}
    promised = bool(family.exists(**arguments))
    if rng.random() < 0.25:
        ends = ((each.name, high) for each, (_, high) in family.unknowns.items())
        arguments["start"] = {
            each: 1 - decades(rng, -6, -1.6) if high == 1 else decades(rng, -6, 6) for each, high in ends
        }
    return name, arguments | {"tol": rng.choice([None, None, decades(rng, -10, -2)])}, promised


def draw_parts(rng):
    """A model that is not the paper's. About one in twenty has a combination that is not covered."""
    function = rng.choices(list(PART_SHARES), list(PART_SHARES.values()))[0]
    K = rng.choices([1, math.inf, None], [40, 45, 15])[0]
    arguments = {"K": K, "weights": rng.choice(["spherical", "binary"])}
    if K is None:
        arguments["K"], arguments["decoder"] = draw_machine(rng, function)
    elif math.inf == K:
        arguments["activation"] = rng.choice(ACTIVATIONS)
    promised = rng.random() < 0.8
    if function in ("teacher", "perfect_learning"):
        arguments["noise"] = rng.choice([0.0, decades(rng, -6, -0.31), round(rng.uniform(0, 0.49), 3)])
        if function == "teacher":
            arguments["alpha"] = decades(rng, *((-2, 2) if promised else rng.choice([(2, 12), (-100, 100)])))
        elif rng.random() < 0.95:
            arguments["weights"] = "binary"
    else:
        promised = draw_storage_parts(rng, function, arguments, promised, has_field=K is not None)
    arguments["tol"] = rng.choice([None, decades(rng, -3, -1)]) if K else decades(rng, -3, -1)
    return function, arguments, promised


def draw_storage_parts(rng, function, arguments, promised, has_field):
    part = rng.choices(["margin", "constraint", None], [55, 8, 37] if has_field else [3, 2, 95])[0]
    if part == "margin":
        arguments["margin"] = round(rng.uniform(*((-3, 5) if promised else (-10, 30))), 2)
    elif part:
        arguments["constraint"] = rng.choice(CONSTRAINTS)
    is_binary = arguments["weights"] == "binary"
    if function == "capacity":
        arguments["criterion"] = rng.choices(["gardner", "at", "entropy"], [35, 25, 60 if is_binary else 3])[
            0
        ]
    else:
        model = {name: value for name, value in arguments.items() if name != "tol"}
        try:
            highest = min(solve.capacity(**model, criterion="gardner").alpha, 20.0 if has_field else 3.0)
        except ReplicalcError:
            highest = 2.0
        unusual = [decades(rng, -100, -3), 1 - decades(rng, -12, -1), decades(rng, 0, rng.choice([2, 100]))]
        arguments["alpha"] = highest * (rng.uniform(0.001, 0.92) if promised else rng.choice(unusual))
    if function == "stability":
        arguments["r"] = 1.0
    elif arguments.get("criterion", "gardner") == "gardner" and rng.random() < (0.01 if is_binary else 0.12):
        arguments["ansatz"] = rng.choices(["1RSB", "2RSB", "full"], [80, 12, 8])[0]
    return promised


def draw_plain(rng):
    function = rng.choices(list(SHARES), list(SHARES.values()))[0]
    K, decoder = draw_machine(rng, function)
    arguments, promised = {"K": K, "decoder": decoder}, True
    if function == "capacity":
        arguments["criterion"] = rng.choice(["dominant", "count", "gardner", "at"])
    elif function.startswith("teacher"):
        promised = rng.random() < 0.85
        ranges = [(-2, 1.5), (-2, 6)] if promised else [(-12, -2), (6, 12), (-320, 308)]
        arguments["alpha"] = decades(rng, *rng.choice(ranges))
    elif function != "learning_threshold":
        arguments["alpha"], promised = draw_storage_load(rng, K, decoder)
    if function == "stability" and rng.random() < 0.6:
        arguments["r"] = rng.choice([0.0, 1.0])
    elif function in ("stability", "spectrum", "teacher_spectrum"):
        span = rng.choices([(-2, 0.5), (-12, -2), (0.5, 4), (-320, 308)], [72, 14, 7, 7])[0]
        arguments["r"] = decades(rng, *span)
        promised &= 1e-3 <= arguments["r"] <= 4
    arguments["tol"] = rng.choices([decades(rng, -3, -1), None, decades(rng, -17, -3)], [76, 22, 2])[0]
    return function, arguments, promised and (arguments["tol"] or 1) >= 1e-3


def check_sanity(result):
    """The fields are finite, and obey the inequalities of the theory to within their uncertainty."""
    fields = dataclasses.asdict(result)
    error = fields["uncertainty"]
    for name, value in fields.items():
        if isinstance(value, float) and name != "K":
            unbounded = fields["K"] == math.inf and name in ("alpha", "asymptote")
            unbounded |= name == "spinodal" or (name == "alpha" and bool(fields.get("constraint")))
            assert math.isfinite(value) or (unbounded and value == math.inf), f"{name} = {value}"
    assert all(0 <= bound < math.inf for bound in error.values()), f"uncertainty = {error}"

    def ordered(*chain):
        present = [each for each in chain if not isinstance(each, str) or fields.get(each) is not None]
        for index, low in enumerate(present):
            for high in present[index + 1 :]:
                slack = error.get(low, 0) + error.get(high, 0)
                assert fields.get(low, low) <= fields.get(high, high) + slack, f"{low} > {high}"

    for name in ("q", "q_star", "Q2", "p"):
        if fields.get(name) is not None:
            rest = f"one_minus_{name}"
            assert 0 <= fields[name] <= 1, f"{name} = {fields[name]!r}"
            assert 0 <= fields[rest] <= 1, f"{rest} = {fields[rest]!r}"
            assert abs(fields[name] + fields[rest] - 1) <= error[name] + error[rest] + 1e-15, (
                f"{name} + {rest}"
            )
    ordered("q", "q_star")
    if fields.get("r", 1) == 1 and "mu" not in fields:
        ordered("Q2", "q")
    ordered("one_minus_q_star", "one_minus_q")
    ordered(0, "bayes_error", "gibbs_error", 0.5)
    if not fields.get("constraint"):
        ordered("gardner_entropy", math.log(2) if fields.get("weights") == "binary" else 0)
    ordered(0, "q0", "q1", 1)
    ordered(0, "mu")
    ordered(0, "alpha", "spinodal")
    if "bayes_entropy" in fields:
        ordered(0, "entropy")
        ordered(0, "bayes_entropy", result.alpha * math.log(2))
    if "entropy" in fields and math.inf > result.K:
        ordered("entropy", result.alpha * result.K * math.log(2))  # there are 2^(K P) representations in all


def entry(result, name):
    return result[name] if hasattr(result, "others") else getattr(result, name)


def check_target(tol, result):
    """A result with no note on its accuracy meets the ``tol`` that was asked for, in every field."""
    if tol and not missed_accuracy(result):
        for name, bound in result.uncertainty.items():
            allowed = max(tol, 1e-3) if name == "bayes_error" else tol
            assert bound <= allowed * scale(name, np.max(entry(result, name))), (
                f"{name} +- {bound:.1e}, with no note"
            )


def check_against_others(number, function, arguments, result):
    """On a share of the calls, a finer solve or another solver must agree. Returns whether one was asked."""
    if function in FAMILIES:
        return all([FAMILIES[function].check(each) for each in (result, *result.others)])  # noqa: C419
    with contextlib.suppress(NotConverged):
        if number % 5 == 0 and not missed_accuracy(result):
            usual = replicon_tolerance if function == "stability" else default_tolerance
            tol = arguments["tol"] or usual(result.K)
            finer = getattr(solve, function)(**arguments | {"tol": tol / 30})
            for name in result.uncertainty.keys() & finer.uncertainty.keys() - {"overlaps", "parisi"}:
                bound = result.uncertainty[name]
                ours, theirs = getattr(result, name), getattr(finer, name)
                assert ours == theirs or abs(ours - theirs) <= bound + finer.uncertainty[name], (
                    f"{name} = {ours!r} +- {bound:.1e}, but a finer solve gives {theirs!r}"
                )
            return True
        if number % 5 == 1 and function == "count":
            dominant = solve.dominant(**arguments)
            slack = result.uncertainty["entropy"] + dominant.uncertainty["entropy"]
            assert dominant.entropy <= result.entropy + slack, "N_D > N_R"
            return True
    return False


def missed_accuracy(result):
    return any("not reached" in note for note in result.notes)


@contextlib.contextmanager
def cpu_alarm(seconds):
    def ring(*_):
        raise Hang

    previous = signal.signal(signal.SIGPROF, ring)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)


def peak_memory():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def run(number, cpu_limit=CPU_LIMIT):
    """Make call ``number``. The outcome is ok, inaccurate, the name of one of our errors, or fault."""
    record, start = {"number": number}, time.process_time()
    peak = peak_memory()
    try:
        with warnings.catch_warnings(action="error"):
            with cpu_alarm(cpu_limit):
                function, arguments, promised = draw(number)
                record |= {"function": function, "arguments": arguments, "promised": promised}
                is_potential = function in FAMILIES
                if is_potential:
                    result, *others = every_point(FAMILIES[function].potential, **arguments)
                    result = dataclasses.replace(result, others=tuple(others))
                else:
                    result = getattr(solve, function)(**arguments)
            assert peak_memory() - peak < MEMORY_LIMIT, "too much memory"
            record["solve_seconds"] = round(time.process_time() - start, 3)
            if not is_potential:
                check_sanity(result)
            check_target(arguments["tol"], result)
            with cpu_alarm(cpu_limit):
                record["compared"] = check_against_others(number, function, arguments, result)
        record["outcome"] = "inaccurate" if missed_accuracy(result) else "ok"
        record["message"] = " ".join(result.notes)
    except (InvalidInput, NoSolution, NotConverged) as error:
        record |= {"outcome": type(error).__name__, "message": str(error)}
    except (Exception, Hang) as error:
        places = [f"{each.name}:{each.lineno}" for each in traceback.extract_tb(error.__traceback__)[-3:]]
        record |= {"outcome": "fault", "message": f"{type(error).__name__}: {error} in {' > '.join(places)}"}
    return record | {"seconds": round(time.process_time() - start, 3)}


if __name__ == "__main__":
    # An allocation past the cap raises MemoryError, which counts as a fault.
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT, MEMORY_LIMIT))
    for each in range(int(sys.argv[1]), int(sys.argv[2])):
        print(json.dumps(run(each)), flush=True)
