"""An expression as a numerical function of named arguments."""

import functools
import inspect
import math
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np
import sympy as sp
from sympy.core.function import AppliedUndef

from replicalc.codegen.preludes.for_numpy import Floats
from replicalc.codegen.targets import NUMPY
from replicalc.errors import DerivationError, InvalidInput, NotConverged
from replicalc.formulas.scope import FIELDS, OUTPUT, Scope, inputs_of
from replicalc.formulas.symbols import NamedConstant
from replicalc.inputs import positive_number, unit_count
from replicalc.model.decoders import parse_decoder
from replicalc.symbolic.arguments import expression
from replicalc.symbolic.nodes import Average, FieldAverage, Trace, _Binder
from replicalc.symbolic.precise import precise_value

DEFAULT_TOLERANCE = 1e-6
MAX_AVERAGED_UNITS = 7
MAX_TRACED_UNITS = 200
_MAX_CANCELLATION = 1e3

_POINTWISE = (
    Average,
    FieldAverage,
    Trace,
    sp.Sum,
    sp.Product,
    sp.Indexed,
)  # one point of the arguments at a time
_OVERFLOWING = (sp.binomial, sp.gamma, sp.loggamma, sp.factorial)  # their ratios need mpmath
_STRUCTURE = (
    sp.Atom,
    sp.Add,
    sp.Mul,
    sp.Pow,
    sp.Tuple,
    sp.Heaviside,
    sp.Integral,
    _Binder,
    sp.Piecewise,
    sp.logic.boolalg.Boolean,
    sp.IndexedBase,
)


class Evaluator:
    """The numerical function of ``expr``. Call it with the names in ``arguments``; arrays broadcast.

    Parameters
    ----------
    expr : sympy.Expr
        An expression without abbreviations. Symbols count by name, whatever their assumptions.
    tol : float
        The relative error allowed in each average.
    """

    def __init__(self, expr: sp.Expr, *, tol: float = DEFAULT_TOLERANCE) -> None:
        self._tol = positive_number("tol", tol)
        expr = expression("expr", expr).replace(
            lambda node: isinstance(node, sp.Derivative), lambda node: node.doit(deep=False)
        )
        for node in sp.preorder_traversal(expr):
            is_known = isinstance(node, _STRUCTURE + _POINTWISE) or type(node).__name__ in NUMPY.functions
            is_other_array = isinstance(node, sp.Indexed) and (node.base.name, node.rank) != ("x", 1)
            if not is_known or is_other_array or isinstance(node, AppliedUndef):
                raise InvalidInput(
                    f"{node} has no numerical value. Replace it with expr.subs, and evaluate that."
                )
        logarithms = {each: sp.Symbol("log_K") for each in expr.atoms(sp.log) if str(each.args[0]) == "K"}
        self._expr = expr = expr.xreplace(logarithms)
        self._constants = {each.name: each.digits for each in expr.atoms(NamedConstant)}
        inputs = inputs_of(expr)
        self._takes_fields = FIELDS in inputs
        self._has_units = self._takes_fields or expr.has(FieldAverage)
        self._takes_log_K = "log_K" in inputs
        names = inputs - {FIELDS, OUTPUT, "log_K", *self._constants}
        names |= {"x"} if self._takes_fields else set()
        names |= {"K"} if self._takes_log_K or self._has_units else set()
        self.arguments = tuple(sorted(names, key=lambda name: (name.lower(), name)))
        self._optional = ["decoder"] * expr.has(Trace) + ["log_K"] * (self._takes_log_K and "K" not in inputs)

    @property
    def __signature__(self) -> inspect.Signature:
        keyword = inspect.Parameter.KEYWORD_ONLY
        return inspect.Signature([inspect.Parameter(name, keyword) for name in self.arguments])

    def __repr__(self) -> str:
        return f"<function of {', '.join(self.arguments) or 'no arguments'}>"

    def __call__(self, *positional: Any, **given: Any) -> Floats:
        """The value: a float, or an array of the arguments' broadcast shape."""
        fields = (
            _real("x", given.pop("x")) if self._takes_fields and "x" in given and not positional else None
        )
        self._check_names(bool(positional), given, fields)
        decoder = given.pop("decoder", "committee")
        if fields is not None:
            given.setdefault("K", fields.shape[-1] if fields.ndim else 1)
        arrays = {name: _real(name, value) for name, value in given.items()}
        leading = fields.shape[:-1] if fields is not None else ()
        try:
            shape = np.broadcast_shapes(leading, *(each.shape for each in arrays.values()))
        except ValueError as error:
            raise InvalidInput(f"The arguments' shapes do not fit together: {error}") from error

        if self._expr == sp.oo:  # the capacity of a unit that jumps
            return math.inf
        with np.errstate(all="ignore"):  # whatever goes wrong shows in the result
            if self._expr.has(*_POINTWISE):
                result = np.empty(shape)
                for index in np.ndindex(shape):
                    point = {name: np.broadcast_to(each, shape)[index] for name, each in arrays.items()}
                    row = (
                        None if fields is None else np.broadcast_to(fields, shape + fields.shape[-1:])[index]
                    )
                    result[index] = self._at(point, row, decoder)
            else:
                result = self._closed_form(arrays, shape)
        if not np.all(np.isfinite(result)):
            index = np.unravel_index(np.argmin(np.isfinite(result)), shape)
            point = {name: np.broadcast_to(each, shape)[index] for name, each in arrays.items()}
            raise InvalidInput(
                f"The formula has no finite real value{_place(point)}. Overlaps need 0 <= q <= q* < 1, "
                "and alpha, mu, r and K must be positive."
            )
        return result if shape else float(result)

    def _check_names(self, positional: bool, given: Mapping[str, Any], fields: Floats) -> None:
        supplied = {
            *given,
            *(("x", "K") if fields is not None else ()),
            *(("K",) if "log_K" in given else ()),
        }
        missing = [name for name in self.arguments if name not in supplied]
        unknown = [name for name in given if name not in (*self.arguments, *self._optional)]
        if positional:
            problem = "Arguments were given by position"
        elif unknown:
            problem = f"{', '.join(unknown)} is not among the arguments"
        elif missing:
            problem = f"{', '.join(missing)} is missing"
        elif "K" in given and "log_K" in given:
            problem = "Both K and log_K were given"
        else:
            return
        remark = ", with x the list of the K units' fields" if self._takes_fields else ""
        wanted = f"{', '.join(self.arguments)} by name{remark}" if self.arguments else "no arguments"
        raise InvalidInput(f"{problem}. Give this formula {wanted}.")

    def _at(self, point: Mapping[str, Any], fields: Floats, decoder: object) -> Floats:
        try:
            return self._scope(point, fields, decoder).number(self._expr)
        except NotConverged as error:
            raise NotConverged(
                f"The formula cannot be evaluated to tol={self._tol:g}{_place(point)}: {error}. "
                "Allow a larger tol= in lambdify, or use replicalc.solve, which takes any K."
            ) from error
        except DerivationError as error:
            raise NotConverged(f"The formula cannot be evaluated{_place(point)}. {error}") from error

    def _closed_form(self, arrays: Mapping[str, Any], shape: tuple[int, ...]) -> Floats:
        """In NumPy, and again in mpmath wherever that overflows or its sums cancel."""
        result, doubtful = np.full(shape, np.nan), np.full(shape, True)
        if not self._expr.has(*_OVERFLOWING, _Binder, sp.Integral, sp.Piecewise):
            scope = self._scope(arrays, None, None)
            result[...] = scope.number(self._expr)
            loss = np.float64(1)
            for total in self._expr.atoms(sp.Add):
                largest = functools.reduce(np.maximum, (scope.scaled(term).log_size() for term in total.args))
                loss = loss * np.exp(np.maximum(largest - scope.scaled(total).log_size(), 0))
            doubtful[...] = ~(np.isfinite(result) & (result != 0) & (loss < _MAX_CANCELLATION))
        for index in map(tuple, np.argwhere(doubtful)):
            result[index] = self._precisely(
                {name: np.broadcast_to(each, shape).item(index) for name, each in arrays.items()}
            )
        return result

    def _precisely(self, point: Mapping[str, float]) -> float:
        """At a precision that holds the products of the arguments, raised until the value stays the same."""
        expr = self._expr
        if "K" in point:
            expr = expr.xreplace(
                {each: sp.log(sp.Symbol("K")) for each in expr.atoms(sp.Symbol) if each.name == "log_K"}
            )
        digits = 20 + 2 * sum(int(abs(math.log10(abs(each)))) for each in point.values() if each)
        previous = math.nan
        for factor in (1, 2, 4, 8):
            try:
                value = float(precise_value(expr, {**self._constants, **point}, digits * factor))
            except DerivationError as error:
                if expr.has(_Binder, sp.Integral):
                    raise NotConverged(f"The formula cannot be evaluated{_place(point)}. {error}") from error
                return math.nan
            if value == previous:
                break
            previous = value
        return value

    def _scope(self, point: Mapping[str, Any], fields: Floats, decoder: object) -> Scope:
        values: dict[str, Floats] = {name: np.float64(digits) for name, digits in self._constants.items()}
        values |= {
            name: np.vectorize(_float, otypes=[float])(each)[()]
            if np.asarray(each).dtype == object
            else np.asarray(each, float)[()]
            for name, each in point.items()
        }
        if self._takes_log_K and "K" in point:
            values["log_K"] = np.vectorize(_log, otypes=[float])(point["K"])[()]
        if not self._has_units:
            return Scope(values, (), self._tol)
        K = unit_count(point["K"])
        limit = MAX_AVERAGED_UNITS if self._expr.has(FieldAverage) else MAX_TRACED_UNITS
        if limit < K:
            raise InvalidInput(
                f"K={K:.6g} is too large: this formula is evaluated unit by unit, for K from 1 to {limit}. "
                "Use replicalc.solve, which takes any K."
            )
        scope = Scope(values, parse_decoder(decoder, K).outputs(), self._tol)
        if fields is None:
            return scope
        if np.shape(fields) != (K,):
            raise InvalidInput(
                f"x has {np.size(fields)} fields, but K={K}. Give a list with one for each unit."
            )
        units = scope.with_fields(fields.astype(float), None)
        return scope.child({FIELDS: (units, np.arange(K))}, None).child({OUTPUT: True}, None)


def _real(name: str, value: object) -> Floats:
    """``value`` as an array of finite real numbers. Python's integers stay exact."""
    try:
        array = np.asarray(value)
        if array.dtype == object:
            exact = (each if isinstance(each, numbers.Integral) else float(each) for each in array.flat)
            array = np.array(list(exact), dtype=object).reshape(array.shape)
            if all(-math.inf < each < math.inf for each in array.flat):
                return array
        elif array.dtype.kind in "fiu" and np.all(np.isfinite(array)):
            return array
    except (TypeError, ValueError):
        pass
    raise InvalidInput(
        f"{name}={repr(value)[:60]} is not valid. Give a finite real number, or an array of them."
    )


def _float(number: float) -> float:
    return float(number) if abs(number) < 1e308 else math.nan


def _log(number: float) -> float:
    return math.log(number) if number > 0 else math.nan


def _place(point: Mapping[str, Any]) -> str:
    scalars = [f"{name}={_float(each):g}" for name, each in point.items() if np.ndim(each) == 0]
    return f" at {', '.join(scalars)}" if scalars else ""
