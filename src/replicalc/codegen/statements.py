"""From a graph of terms to Python statements: what gets a name, and in which order it is computed."""

import itertools
import keyword
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from replicalc.codegen.targets import Target
from replicalc.codegen.terms import AVERAGES, INDENT, Kind, Term, wrapped
from replicalc.symbolic.records import RESOLUTION


def _below(roots: Iterable[Term]) -> list[Term]:
    """Every term that ``roots`` need, each after its parts."""
    seen: dict[Term, None] = {}

    def visit(term: Term) -> None:
        if term not in seen:
            for part in term.parts:
                visit(part)
            seen[term] = None

    for root in roots:
        visit(root)
    return list(seen)


def _is_tuple(term: Term) -> bool:
    return term.kind is Kind.CALL and not term.text


def _call(function: str, parts: Iterable[Term]) -> Term:
    return Term(Kind.CALL, function, tuple(parts))


def _nesting(average: Term) -> int:
    """How many averages deep its arrays grow, with itself."""
    inner = (each for each in _below(average.parts) if each.kind in AVERAGES and average.text in each.bound)
    return 1 + max(map(_nesting, inner), default=0)


def _rule_of(average: Term, depth: int) -> tuple[object, ...]:
    """What averages must have in common to share their nodes."""
    # Rules that can be refined are evaluated on grids of their arguments, where one more argument is one more axis.
    inputs = average.inputs if RESOLUTION.name in average.inputs and not average.bound else None
    return average.text, depth, average.bound, inputs, average.parts[1], _is_tuple(average.parts[-1])


class Statements:
    """Writes the assignments that ``results`` need, each once and no sooner than it is needed.

    A term is named if the derivation named it, if it is used twice, or if it is constant within an average.
    Averages over one variable share one integrand function, and so their nodes and special functions.
    """

    def __init__(
        self, target: Target, results: Sequence[Term], labels: Mapping[Term, str], reserved: Iterable[str]
    ) -> None:
        self.names: dict[Term, str] = {}
        self._target, self._labels = target, labels
        terms = _below(results)
        # The linter takes the last three for digits.
        self._taken = {
            *reserved,
            *keyword.kwlist,
            *(name for term in terms for name in term.bound),
            "l",
            "I",
            "O",
        }
        uses = Counter([*results, *(part for term in terms for part in term.parts)])
        for term in terms:
            if term.kind is Kind.INVERSE:  # written out at each use
                uses[term.parts[0]] += uses[term] - 1
        hoisted = {
            part.parts[0] if part.kind is Kind.INVERSE else part
            for term in terms
            if term.bound
            for part in term.parts
            if (part.inputs or part.bound) and part.bound < term.bound
        }
        self._worth_a_name = {
            term
            for term in terms
            if term.kind not in (Kind.ATOM, Kind.INVERSE)
            and not _is_tuple(term)
            and (term in labels or term in hoisted or (uses[term] > 1 and not self._is_trivial(term)))
        }
        self._groups: dict[Term, list[Term]] = {}
        groups: dict[tuple[object, ...], list[Term]] = {}
        depths: dict[Term, int] = {}
        for term in terms:
            depths[term] = max((depths[part] for part in term.parts), default=0) + (term.kind in AVERAGES)
            if term.kind in AVERAGES:
                self._groups[term] = groups.setdefault(_rule_of(term, depths[term]), [])
                self._groups[term].append(term)

    @staticmethod
    def _is_trivial(term: Term) -> bool:
        """Whether ``term`` is arithmetic on plain numbers, such as 1 / 2."""
        return not (term.inputs or term.bound) and all(part.kind is not Kind.CALL for part in _below([term]))

    def needed_for(self, term: Term, indent: str = INDENT) -> list[str]:
        """The assignments, not yet written, after which ``term`` can be written with `names`."""
        if term in self.names:
            return []
        if term.kind in AVERAGES:
            return self._averages(self._groups[term], indent)
        if term.kind is Kind.ROOT:
            return self._root(term, indent)
        lines = [line for part in term.parts for line in self.needed_for(part, indent)]
        if term in self._worth_a_name:
            name = self._new_name(self._labels.get(term), "t")
            lines += wrapped(term, self.names, indent, f"{name} = ")
            self.names[term] = name
        return lines

    def _new_name(self, label: str | None, stem: str) -> str:
        if label is None:
            candidates = (f"{stem}{index}" for index in itertools.count(1))
            name = next(
                each for each in candidates if each not in self._taken and each not in self._labels.values()
            )
        else:
            label = re.sub(r"\W+|^(?=\d)", "_", label.replace("'", "_prime"), flags=re.ASCII)
            candidates = (f"{label}_{index}" if index > 1 else label for index in itertools.count(1))
            name = next(each for each in candidates if each not in self._taken)
        self._taken.add(name)
        return name

    def _averages(self, group: list[Term], indent: str) -> list[str]:
        x, log_weight, is_tilted = group[0].text, group[0].parts[1], group[0].kind is not Kind.AVERAGE
        means = [average for average in group if average.kind is not Kind.LOG_AVERAGE]
        integrands = [log_weight] * is_tilted + [average.parts[0] for average in means]
        layers = list(dict.fromkeys(layer for average in group for layer in average.parts[2:]))
        fixed = [term for term in _below([*integrands, *layers]) if term.bound <= group[0].bound]
        lines = [line for term in fixed for line in self.needed_for(term, indent)]

        arguments = []
        for stem, results in [("log_weight", [log_weight])] * is_tilted + [("integrands", integrands)]:
            arguments.append(Term(Kind.ATOM, self._new_name(stem, "")))
            lines += self._function(arguments[-1].text, x, results, indent)
        arguments.append(_call("", layers))
        if self._target.arrays:
            inputs = set().union(*(average.inputs | average.bound for average in group))
            arguments.append(
                _call("", (Term(Kind.ATOM, name) for name in sorted(inputs - {RESOLUTION.name})))
            )
            arguments += [Term(Kind.ATOM, RESOLUTION.name)] * (RESOLUTION.name in inputs)
            if inner := max(map(_nesting, group)) - 1:
                arguments.append(Term(Kind.ATOM, f"nested={inner}"))

        self.names.update({each: self._new_name(self._labels.get(each), "mean") for each in group})
        total = [self.names[each] for each in group if each.kind is Kind.LOG_AVERAGE][:1] or ["_"]
        names = total * is_tilted + [self.names[each] for each in means]
        *opening, closing = wrapped(
            _call("", (Term(Kind.ATOM, name) for name in names)), {}, indent, after=" " * 20
        )
        rule = (
            "tilted_average" if is_tilted else "panel_average" if _is_tuple(group[0].parts[-1]) else "average"
        )
        return [
            *lines,
            "",
            *opening,
            *wrapped(_call(rule, arguments), self.names, indent, f"{closing.strip()} = "),
        ]

    def _root(self, root: Term, indent: str) -> list[str]:
        fixed = [term for term in _below(root.parts) if term.bound <= root.bound]
        lines = [line for term in fixed for line in self.needed_for(term, indent)]
        equation = self._new_name("equation", "")
        lines += self._function(equation, root.text, list(root.parts), indent)
        self.names[root] = self._new_name(None, "root")
        return [*lines, "", f"{indent}{self.names[root]} = rising_root({equation})"]

    def _function(self, name: str, x: str, results: list[Term], indent: str) -> list[str]:
        kind, outside = self._target.result_type, dict(self.names)
        lines = ["", f"{indent}def {name}({x}: {kind}) -> tuple[{kind}, ...]:"]
        lines += [line for term in results for line in self.needed_for(term, indent + INDENT)]
        lines += wrapped(_call("", results), self.names, indent + INDENT, "return ")
        self.names = outside  # what was named inside is out of scope here
        return lines
