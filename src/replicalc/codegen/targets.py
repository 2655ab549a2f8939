"""The two numerical libraries that code is generated for, and what each calls the functions we know."""

import builtins
import importlib
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import resources
from typing import Any

PACKAGE = "replicalc_generated"

# The name of a SymPy class, then the function in NumPy code and in mpmath code. Bare names are the prelude's.
_FUNCTIONS = {
    "H": ("H", "H"),
    "LogH": ("log_H", "log_H"),
    "Hazard": ("hazard", "hazard"),
    "HazardExcess": ("hazard_excess", "hazard_excess"),
    "LogAddExp": ("np.logaddexp", "log_add_exp"),
    "Logistic": ("special.expit", "mp.sigmoid"),
    "Abs": ("np.abs", "abs"),
    "Magnitude": ("np.abs", "abs"),
    "Max": ("np.maximum", "max"),
    "Min": ("np.minimum", "min"),
    "ScaledI0": ("special.i0e", "scaled_i0"),
    "ScaledI1": ("special.i1e", "scaled_i1"),
    "gamma": ("special.gamma", "mp.gamma"),
    "loggamma": ("special.gammaln", "mp.loggamma"),
    "binomial": ("special.binom", "mp.binomial"),
    "factorial": ("factorial", "mp.factorial"),
    **{f"bessel{kind}": (f"special.{kind}v", f"mp.bessel{kind}") for kind in "ijky"},
    **{name: (f"special.{name}", f"mp.{name}") for name in ("erf", "erfc", "erfi", "erfinv", "beta", "zeta")},
    **{name: (f"np.{name}", f"mp.{name}") for name in ("sqrt", "exp", "expm1", "log", "log1p", "sign")},
    **{name: (f"np.{name}", f"mp.{name}") for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{f"a{name}": (f"np.arc{name}", f"mp.a{name}") for name in ("sin", "cos", "tan", "tan2")},
    **{f"a{name}": (f"np.arc{name}", f"mp.a{name}") for name in ("sinh", "cosh", "tanh")},
}
_NUMBERS = {"Pi": ("np.pi", "mp.pi"), "Exp1": ("np.e", "mp.e"), "EulerGamma": ("np.euler_gamma", "mp.euler")}


@dataclass(frozen=True)
class Target:
    """A library to generate for. ``arrays`` says whether its functions broadcast."""

    library: str
    package: str
    arrays: bool
    argument_type: str
    result_type: str
    functions: Mapping[str, str]
    numbers: Mapping[str, str]

    def prelude(self) -> str:
        """The source of the support code that generated functions call."""
        source = resources.files("replicalc.codegen.preludes") / f"for_{self.library.lower()}.py"
        return source.read_text(encoding="utf-8").replace("from replicalc.symbolic.", f"from {self.package}.")

    def function(self, name: str) -> Callable[..., Any]:
        """What generated code calls for the SymPy class of this name."""
        spelling = self.functions[name]
        prelude = importlib.import_module(f"replicalc.codegen.preludes.for_{self.library.lower()}")
        return getattr(builtins, spelling, None) or operator.attrgetter(spelling)(prelude)


def _column(table: Mapping[str, tuple[str, str]], index: int) -> dict[str, str]:
    return {name: spellings[index] for name, spellings in table.items()}


NUMPY = Target("NumPy", PACKAGE, True, "ArrayLike", "Floats", _column(_FUNCTIONS, 0), _column(_NUMBERS, 0))
MPMATH = Target(
    "mpmath", f"{PACKAGE}.mp", False, "Number", "Number", _column(_FUNCTIONS, 1), _column(_NUMBERS, 1)
)
