"""The model that a solver is asked about: its arguments, checked, and which of them combine."""

import math
from dataclasses import dataclass
from typing import Any

from replicalc.errors import InvalidInput
from replicalc.inputs import is_infinite, real_number, unit_count
from replicalc.model.activations.covariance import activation_text, covariance_of
from replicalc.model.ansatz import Steps, ansatz_name, steps_of
from replicalc.model.constraints.energy import with_margin, with_teacher
from replicalc.model.decoders import Decoder, decoder_name, parse_decoder
from replicalc.model.machine import PERCEPTRON, Machine
from replicalc.model.weights import Weights, weights_named

MARGINS = (-10.0, 100.0)


@dataclass(frozen=True)
class Setting:
    """A tree machine and its patterns. ``decoder`` is None at K = inf, and ``steps`` is 0 for replica symmetry."""

    decoder: Decoder | None
    activation: str
    weights: Weights
    margin: float
    constraint: str | None
    noise: float
    steps: Steps

    @property
    def K(self) -> int | float:
        return self.decoder.K if self.decoder else math.inf

    @property
    def votes(self) -> Decoder | None:
        """The decoder, unless the output has one Gaussian field, as it does at K = 1 and K = inf."""
        return self.decoder if self.decoder and self.decoder.K > 1 else None

    @property
    def is_plain(self) -> bool:
        """Whether the weights and the patterns are those of Monasson and Zecchina."""
        return not (self.weights.is_discrete or self.margin or self.constraint or self.noise)

    @property
    def can_break(self) -> bool:
        """Whether broken symmetry is covered for these weights and patterns."""
        return not (self.weights.is_discrete or self.constraint)

    def machine(self, *, teacher: bool) -> Machine:
        """The parts of a machine with one field."""
        if self.constraint:
            from replicalc.model.constraints.custom import energy_of  # here, since it needs SymPy

            energy = energy_of(self.constraint)
        else:
            energy = with_teacher(self.noise) if teacher else with_margin(self.margin)
        return Machine(self.weights, PERCEPTRON if self.decoder else covariance_of(self.activation), energy)

    def echo(self, *names: str) -> dict[str, Any]:
        """K, the decoder and these other arguments, as the fields of a result."""
        every = {
            "activation": "sign" if self.decoder else covariance_of(self.activation).name,
            "weights": self.weights.name,
            "margin": self.margin,
            "constraint": self.constraint,
            "noise": self.noise,
            "ansatz": ansatz_name(self.steps),
        }
        return {"K": self.K, "decoder": self.decoder.name if self.decoder else "committee"} | {
            name: every[name] for name in names
        }


def finite_machine(K: object, decoder: object, activation: object = "sign") -> Decoder:
    """The decoder of a machine with finitely many sign units."""
    if is_infinite(K):
        raise InvalidInput(
            "K=inf is not valid here: the entropies of internal representations grow like ln K and have no limit. "
            "Give a whole number from 1 to 10**100."
        )
    count = unit_count(K)
    if not (isinstance(activation, str) and activation.strip().lower() == "sign"):
        raise InvalidInput(
            f"activation={str(activation)[:60]!r} needs K=inf, and K={count:.6g} is finite. "
            "At finite K the units are sign units."
        )
    return parse_decoder(decoder, count)


def setting_of(
    K: object,
    decoder: object = "committee",
    activation: object = "sign",
    weights: object = "spherical",
    *,
    margin: object = 0.0,
    constraint: object = None,
    noise: object = 0.0,
    ansatz: object = "RS",
) -> Setting:
    """Raises `InvalidInput` for an argument that is out of range, and for a combination that no solver covers."""
    if is_infinite(K) and decoder_name(decoder) != "committee":
        raise InvalidInput(f"K=inf is for the committee only, not for decoder={decoder!r}. Give a finite K.")
    setting = Setting(
        None if is_infinite(K) else finite_machine(K, decoder, activation),
        activation_text(activation),
        weights_named(weights),
        real_number("margin", margin) + 0.0,
        None if constraint is None else activation_text(constraint, "constraint"),
        real_number("noise", noise) + 0.0,
        steps_of(ansatz),
    )
    if not MARGINS[0] <= setting.margin <= MARGINS[1]:
        raise InvalidInput(
            "margin={:g} is not valid. Give a number from {:g} to {:g}.".format(setting.margin, *MARGINS)
        )
    if not 0 <= setting.noise < 0.5:
        raise InvalidInput(
            f"noise={setting.noise:g} is not valid. Give the chance of a flipped label, from 0 to below 1/2."
        )
    if setting.constraint == "":
        raise InvalidInput(
            "constraint is empty. Give a pattern's weight in its stability x, such as 'Heaviside(x - 1)'."
        )
    if setting.margin and setting.constraint:
        raise InvalidInput(
            "margin and constraint both set a pattern's weight. Give the constraint alone, with x - margin for x."
        )
    if setting.votes and (setting.margin or setting.constraint):
        raise InvalidInput(
            f"{'margin' if setting.margin else 'constraint'} is not covered at K={setting.K:.6g}: it acts on the field "
            "of the output, which is Gaussian at K=1 and K=inf only. Give one of those."
        )
    if setting.steps and not setting.can_break:
        part, nearest = "binary weights", "weights='spherical'"
        if not setting.weights.is_discrete:
            part, nearest = "a constraint", "margin= in place of constraint="
        raise InvalidInput(f"ansatz={ansatz!r} is not covered with {part}. Use ansatz='RS', or {nearest}.")
    return setting
