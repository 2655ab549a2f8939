"""Scenarios: where the patterns' labels come from."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import sympy as sp


class Scenario(ABC):
    """A member gives its ``meaning`` in words, how many ``replicas`` make the labels, and the weight of a label."""

    name: ClassVar[str]
    meaning: ClassVar[str]
    replicas: ClassVar[int]
    # The entropy that is reported, and what it is. The true saddle point is the one on which it is lowest.
    symbol: ClassVar[sp.Symbol]
    reported: ClassVar[str]

    @abstractmethod
    def label_weight(self, chance: sp.Expr) -> sp.Expr:
        """The chance of a label to which one replica gives the weight ``chance``."""

    @abstractmethod
    def entropy(self, log_volume: sp.Expr, log_total: sp.Expr) -> sp.Expr:
        """The entropy that is reported, from the log-volumes of the solutions and of all weights."""


@dataclass(frozen=True)
class Storage(Scenario):
    """Random labels."""

    name = "storage"
    meaning = "The labels are random: each of the two has the chance P_L."
    replicas = 0
    symbol = sp.Symbol("gardner_entropy", real=True)
    reported = (
        "Gardner's entropy is the logarithm of the volume V_G of the solutions, or of their number, over N."
    )

    def label_weight(self, chance: sp.Expr) -> sp.Expr:
        return sp.S.Half

    def entropy(self, log_volume: sp.Expr, log_total: sp.Expr) -> sp.Expr:
        return log_volume


@dataclass(frozen=True)
class Teacher(Scenario):
    """Labels from a machine of the student's own kind, which the student knows."""

    name = "teacher"
    meaning = (
        "The labels come from a teacher, which is drawn like a student and so is one more replica. A label to which "
        "a replica gives the weight P has the chance P_L."
    )
    replicas = 1
    symbol = sp.Symbol("S_G", real=True)
    reported = (
        "The chance of the labels is the share of all weights that agree with them. So their entropy S_G is the "
        "log-volume of all weights, less that of the solutions."
    )

    def label_weight(self, chance: sp.Expr) -> sp.Expr:
        return chance

    def entropy(self, log_volume: sp.Expr, log_total: sp.Expr) -> sp.Expr:
        return log_total - log_volume


STORAGE, TEACHER = Storage(), Teacher()
