"""Functions of generated code that are differentiated as a whole, and computed from a form that keeps its digits."""

import sympy as sp
from sympy.codegen.cfunctions import expm1

from replicalc.symbolic.nodes import Bose, LogAddExp
from replicalc.symbolic.steps import Cases


class Shorthand(sp.Function):
    """A function that the code generator spells out, after it has read the layers off its argument."""

    nargs = 1

    @staticmethod
    def spelled_out(u: sp.Expr) -> sp.Expr:
        raise NotImplementedError


def _abs(u: sp.Expr) -> sp.Expr:
    return sp.Abs(u, evaluate=False)


class LogCosh(Shorthand):
    """``ln cosh(u)``."""

    is_real = True

    @staticmethod
    def spelled_out(u: sp.Expr) -> sp.Expr:
        return LogAddExp(u, -u) - sp.log(2)

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return sp.tanh(self.args[0])


class LogSinhc(Shorthand):
    """``ln(sinh(u) / u)``, which is real for either sign of u, and 0 at 0."""

    is_real = True

    @staticmethod
    def spelled_out(u: sp.Expr) -> sp.Expr:
        size = _abs(u)
        return Cases(size, size + sp.log(-expm1(-2 * size) / (2 * size)), 0)

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return Langevin(self.args[0])


class Langevin(Shorthand):
    """``coth(u) - 1/u``, from Lambert's continued fraction where the difference cancels."""

    is_real = True

    @staticmethod
    def spelled_out(u: sp.Expr) -> sp.Expr:
        fraction = sp.Integer(19)
        for odd in range(17, 1, -2):
            fraction = odd + u**2 / fraction
        return Cases(_abs(u) - 1, 1 / sp.tanh(u) - 1 / u, u / fraction)

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return 1 - self**2 - 2 * self / self.args[0]


class ScaledI0(sp.Function):
    """``besseli(0, u) exp(-|u|)``."""


class ScaledI1(sp.Function):
    """``besseli(1, u) exp(-|u|)``."""


class LogI0(Shorthand):
    """``ln besseli(0, u)``, which is to a planar spin what `LogCosh` is to an Ising spin."""

    is_real = True

    @staticmethod
    def spelled_out(u: sp.Expr) -> sp.Expr:
        return _abs(u) + sp.log(ScaledI0(u))

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return BesselRatio(self.args[0])


class BesselRatio(Shorthand):
    """``besseli(1, u) / besseli(0, u)``."""

    is_real = True

    @staticmethod
    def spelled_out(u: sp.Expr) -> sp.Expr:
        return ScaledI1(u) / ScaledI0(u)

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return 1 - self**2 - Cases(_abs(self.args[0]), self / self.args[0], sp.S.Half)


class LogGap(Shorthand):
    """``ln(1 - exp(-u))``, by which the logarithm of a difference falls short of that of its first term."""

    @staticmethod
    def spelled_out(u: sp.Expr) -> sp.Expr:
        return sp.log(-expm1(-u), evaluate=False)

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return Bose(self.args[0])


class LogAbs(Shorthand):
    """``ln |u|`` of a weight. For 0 it is finite, so that two such can be subtracted, but below any exponent."""

    is_real = True

    @classmethod
    def eval(cls, u: sp.Expr) -> sp.Expr | None:
        return sp.log(u) if u.is_positive else None

    @staticmethod
    def spelled_out(u: sp.Expr) -> sp.Expr:
        return sp.Max(sp.log(_abs(u), evaluate=False), -1e300, evaluate=False)

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return Inverse(self.args[0])


class Inverse(Shorthand):
    """The slope of `LogAbs`: ``1/u``, and 0 for a weight that stays at 0."""

    is_real = True

    @staticmethod
    def spelled_out(u: sp.Expr) -> sp.Expr:
        return Cases(_abs(u), 1 / u, 0)

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return -(self**2)


class Sign(Shorthand):
    """The sign that goes with `LogAbs`. It is no step: its term vanishes where it changes."""

    is_real = True

    @classmethod
    def eval(cls, u: sp.Expr) -> sp.Expr | None:
        return sp.S.One if u.is_positive else None

    @staticmethod
    def spelled_out(u: sp.Expr) -> sp.Expr:
        return sp.sign(u, evaluate=False)

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return sp.S.Zero


class Whole(Shorthand):
    """A small whole number that is known at run time. It is computed without rounding, whatever cancels in it."""

    @classmethod
    def eval(cls, u: sp.Expr) -> sp.Expr | None:
        return u if u.is_Number or isinstance(u, Whole) else None

    @staticmethod
    def spelled_out(u: sp.Expr) -> sp.Expr:
        return u
