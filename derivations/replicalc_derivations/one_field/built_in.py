"""The code of the built-in parts, generated ahead so that any combination of them solves without SymPy.

Each part's routine gives its own term, and those named after a scenario put the terms together.
"""

from dataclasses import dataclass
from functools import cache

import sympy as sp

from replicalc.symbolic.calculus import prepared
from replicalc.symbolic.nodes import Average, H, HazardExcess
from replicalc.symbolic.page import Page
from replicalc.symbolic.records import RESOLUTION, Chapter, Constant, Routine
from replicalc_derivations.model import Model
from replicalc_derivations.one_field import assembly
from replicalc_derivations.parts.constraints import SIGN, Constraint, LabelNoise, Margin
from replicalc_derivations.parts.energy import Energy
from replicalc_derivations.parts.scenarios import STORAGE, TEACHER, Scenario
from replicalc_derivations.parts.weights import WEIGHTS, Weights
from replicalc_derivations.symbols import Q2, Q2_curvature, Q2_slope, alpha, eps, one_minus_Q2, q

MODULE = "parts"
CONSTRAINTS: tuple[tuple[str, Constraint, Scenario], ...] = (
    ("sign", SIGN, STORAGE),
    ("sign", SIGN, TEACHER),
    ("margin", Margin(), STORAGE),
    ("noise", LabelNoise(), TEACHER),
)

entropic, log_total, entropic_slope, energy, energy_slope = sp.symbols(
    "entropic log_total entropic_slope energy energy_slope", real=True
)
weights_factor, energy_replicon, weights_divergence, energy_divergence = sp.symbols(
    "weights_factor energy_replicon weights_divergence energy_divergence", real=True
)


@dataclass(frozen=True)
class BuiltIn:
    """This topic makes code only."""

    chapter: Chapter


@cache
def derive(model: Model) -> BuiltIn:
    """The routines of every part. They are the same for every ``model``."""
    code = [each for name, weights in WEIGHTS.items() for each in _weights_code(name, weights)]
    for name, constraint, scenario in CONSTRAINTS:
        term = Energy.of(Page(), constraint, scenario)
        code += energy_routines(name, term, scenario)
        if scenario is STORAGE:
            summary = f"The limit of 1 - Q2 times the energy of the constraint {name!r}, as Q2 -> 1."
            code.append(routine(f"{name}_divergence", summary, (), _in_one_tail(term.divergence(Page()))))
    return BuiltIn(Chapter("The parts of a model with one field", code=(*code, *_assembly_code())))


def routine(
    name: str, summary: str, leading: tuple[sp.Symbol, ...], body: sp.Expr | tuple[sp.Expr, ...]
) -> Routine:
    """It takes ``leading``, then the part's parameters by name, and a resolution if it has averages."""
    whole = sp.Tuple(*body) if isinstance(body, tuple) else body
    parameters = sorted(whole.free_symbols - set(leading), key=str)
    ready = tuple(map(prepared, body)) if isinstance(body, tuple) else prepared(body)
    return Routine(MODULE, name, summary, (*leading, *parameters, *[RESOLUTION] * whole.has(Average)), ready)


def _in_one_tail(expr: sp.Expr) -> sp.Expr:
    """The Gaussian density written as H times the hazard, so that the terms that cancel far out do so exactly."""
    for tail in expr.atoms(H):
        (u,) = tail.args
        density = tail * (u + HazardExcess(u))
        expr = sp.factor(sp.expand(expr.subs(sp.exp(-(u**2) / 2), sp.sqrt(2 * sp.pi) * density)))
    return expr


def _weights_code(name: str, weights: Weights) -> list[Routine | Constant]:
    code: list[Routine | Constant] = []
    for scenario in (STORAGE, TEACHER):
        part = weights.entropic(Page(), scenario)
        arguments, own = tuple(part.unknowns) or (q, eps), dict(part.overlap)
        slope = assembly.entropic_slope(part)
        # The equation for q is usually written with the conjugate overlap, which is positive in both scenarios.
        conjugate = 2 * scenario.entropy(slope, sp.S.Zero)
        body = [q, eps, part.term, slope, conjugate]
        summary = (
            f"q, 1 - q, the entropic term of {name} weights ({scenario.name}), its slope in q, and q_hat."
        )
        code.append(
            routine(f"{name}_{scenario.name}", summary, arguments, tuple(each.xreplace(own) for each in body))
        )
        if scenario is STORAGE:
            factor = weights.replicon_factor(Page())
            summary = f"The factor of {name} weights in the replicon."
            code.append(routine(f"{name}_replicon", summary, arguments, factor))
            constants = {
                "divergence": (
                    f"(1 - q) times the entropic term of {name} weights, as q -> 1.",
                    weights.divergence(Page(), part),
                ),
                "log_total": (f"The log-volume of all {name} weights, over N.", part.log_total),
            }
            for label, (summary, value) in constants.items():
                title = f"{name}_{label}".upper()
                code.append(Constant(MODULE, title, summary, sp.Symbol(title), value))
    return code


def energy_routines(name: str, term: Energy, scenario: Scenario) -> list[Routine]:
    """The code of one constraint in one scenario. A user's own constraint takes this road at run time."""
    overlaps = (Q2, one_minus_Q2)
    summary = f"One pattern's energy, and its slope in Q2, for the constraint {name!r} in the scenario {scenario.name}."
    code = [routine(f"{name}_{scenario.name}", summary, overlaps, (term.term, term.slope))]
    if scenario is STORAGE:
        summary = f"The replicon eigenvalue of one pattern's energy, for the constraint {name!r}."
        code.append(routine(f"{name}_replicon", summary, overlaps, term.replicon))
    return code


def _assembly_code() -> list[Routine]:
    terms = (entropic, log_total, energy, alpha)
    return [
        *(
            Routine(MODULE, f"{each.name}_entropy", each.reported, terms, assembly.entropy(each, *terms[:3]))
            for each in (STORAGE, TEACHER)
        ),
        Routine(
            MODULE,
            "load",
            "The load at which q is a saddle point.",
            (entropic_slope, energy_slope, Q2_slope),
            assembly.load(entropic_slope, energy_slope),
        ),
        Routine(
            MODULE,
            "replicon",
            "The replicon of storage. Negative is stable.",
            (weights_factor, energy_replicon, energy_slope, Q2_slope, Q2_curvature, alpha),
            assembly.stability(weights_factor, energy_replicon, energy_slope),
        ),
        Routine(
            MODULE,
            "capacity",
            "The load at which q reaches 1, from the slope of Q2 there.",
            (weights_divergence, energy_divergence, Q2_slope),
            assembly.capacity(weights_divergence, energy_divergence),
        ),
    ]
