"""From a graph of terms to Python statements: what gets a name, and in which order it is computed."""

import itertools
import keyword
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from replicalc.codegen.targets import Target
from replicalc.codegen.terms import INDENT, Kind, Term, wrapped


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
        self._taken = {*reserved, *keyword.kwlist, *(term.bound for term in terms), "l", "I", "O"}
        uses = Counter([*results, *(part for term in terms for part in term.parts)])
        for term in terms:
            if term.kind is Kind.INVERSE:  # written out at each use
                uses[term.parts[0]] += uses[term] - 1
        hoisted = {
            part.parts[0] if part.kind is Kind.INVERSE else part
            for term in terms
            if term.bound
            for part in term.parts
            if part.inputs and not part.bound
        }
        self._worth_a_name = {
            term
            for term in terms
            if term.kind not in (Kind.ATOM, Kind.INVERSE)
            and not _is_tuple(term)
            and (term in labels or term in hoisted or (uses[term] > 1 and not self._is_trivial(term)))
        }
        self._groups: dict[Term, list[Term]] = {}
        groups: dict[tuple[str, int, bool], list[Term]] = {}
        depths: dict[Term, int] = {}
        for term in terms:
            depths[term] = max((depths[part] for part in term.parts), default=0) + (term.kind is Kind.AVERAGE)
            if term.kind is Kind.AVERAGE:
                self._groups[term] = groups.setdefault(
                    (term.text, depths[term], _is_tuple(term.parts[-1])), []
                )
                self._groups[term].append(term)

    @staticmethod
    def _is_trivial(term: Term) -> bool:
        """Whether ``term`` is arithmetic on plain numbers, such as 1 / 2."""
        return not (term.inputs or term.bound) and all(part.kind is not Kind.CALL for part in _below([term]))

    def needed_for(self, term: Term, indent: str = INDENT) -> list[str]:
        """The assignments, not yet written, after which ``term`` can be written with `names`."""
        if term in self.names:
            return []
        if term.kind is Kind.AVERAGE:
            return self._averages(self._groups[term])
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

    def _averages(self, group: list[Term]) -> list[str]:
        x, kind, inner = group[0].text, self._target.result_type, INDENT * 2
        integrands = [average.parts[0] for average in group]
        layers = list(dict.fromkeys(layer for average in group for layer in average.parts[1:]))
        fixed = [term for term in _below([*integrands, *layers]) if not term.bound]
        lines = [line for term in fixed for line in self.needed_for(term)]

        function = self._new_name("integrands", "")
        lines += ["", f"{INDENT}def {function}({x}: {kind}) -> tuple[{kind}, ...]:"]
        outside = dict(self.names)
        lines += [line for term in integrands for line in self.needed_for(term, inner)]
        lines += [*wrapped(_call("", integrands), self.names, inner, "return "), ""]
        self.names = outside  # what was named inside is out of scope here

        arguments = [Term(Kind.ATOM, function), _call("", layers)]
        if self._target.arrays:
            inputs = sorted(set().union(*(average.inputs for average in group)))
            arguments.append(_call("", (Term(Kind.ATOM, name) for name in inputs)))
        rule = "panel_average" if layers and _is_tuple(layers[0]) else "average"
        means = [self._new_name(self._labels.get(average), "mean") for average in group]
        *opening, closing = wrapped(
            _call("", (Term(Kind.ATOM, name) for name in means)), {}, INDENT, after=" " * 20
        )
        lines += opening + wrapped(_call(rule, arguments), self.names, INDENT, f"{closing.strip()} = ")
        self.names.update(zip(group, means, strict=True))
        return lines
