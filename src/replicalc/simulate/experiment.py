"""What the simulations share: checking their arguments, and running random instances."""

import functools
import math
import statistics
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, get_args

import numpy as np

from replicalc.errors import InvalidInput
from replicalc.inputs import positive_number, whole_number
from replicalc.model.decoders import parse_decoder
from replicalc.parallel import run_chunks
from replicalc.simulate.machine import Inputs, Machine

MAX_UNITS = 1001
MAX_INPUT_NUMBERS = 10**7
MAX_INSTANCES = 10**5

Outcome = TypeVar("Outcome")
Batch = Callable[[int, np.random.Generator], list[Outcome]]


@dataclass(frozen=True)
class Experiment:
    """``instances`` random machines. ``asked_alpha`` need not give a whole number of examples."""

    machine: Machine
    decoder: str
    asked_alpha: float
    seed: int
    instances: int

    @property
    def alpha(self) -> float:
        return self.machine.P / self.machine.N

    @property
    def job(self) -> str:
        """The arguments that set the cost, for a message."""
        return f"K={self.machine.K}, N={self.machine.N} and alpha={self.alpha:g}"

    def run(
        self, batch: Batch[Outcome], batch_size: int, *, jobs: int | None, progress: bool
    ) -> list[Outcome]:
        """The outcomes of ``batch(instances, rng)``. After Ctrl-C, those that finished, if they give an error bar."""
        starts = range(0, self.instances, batch_size)
        finished = run_chunks(
            functools.partial(_run_batches, batch, self.seed),
            [(start, min(batch_size, self.instances - start)) for start in starts],
            [[index] for index in range(len(starts))],
            jobs=jobs,
            description=f"K={self.machine.K} N={self.machine.N} alpha={self.alpha:.4g}",
            progress=progress,
        )
        outcomes = [outcome for index in sorted(finished) for outcome in finished[index]]
        if len(outcomes) < 2:
            raise KeyboardInterrupt
        return outcomes

    def fields(self, finished: int, notes: Sequence[str]) -> dict[str, Any]:
        """The fields that every `Simulation` has, but for the theory's."""
        machine, own_notes = self.machine, []
        if not math.isclose(self.alpha, self.asked_alpha):
            own_notes.append(
                f"alpha={self.asked_alpha:g} gives no whole number of examples, so it is {machine.P}/{machine.N}."
            )
        if finished < self.instances:
            own_notes.append(f"It was stopped when {finished} of {self.instances} instances had finished.")
        return {
            "K": machine.K,
            "N": machine.N,
            "alpha": self.alpha,
            "decoder": self.decoder,
            "inputs": machine.inputs,
            "seed": self.seed,
            "instances": finished,
            "interrupted": finished < self.instances,
            "notes": (*own_notes, *notes),
        }


def _run_batches(
    batch: Batch[Outcome], seed: int, places: Sequence[tuple[int, int]]
) -> Generator[list[Outcome], None, None]:
    """A batch's random numbers depend on the seed and on its first instance, not on who runs it."""
    for start, instances in places:
        yield batch(instances, np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(start,))))


def at_most(name: str, value: object, limit: int, minimum: int = 1) -> int:
    """``value`` as a whole number from ``minimum`` to ``limit``."""
    number = whole_number(name, value, minimum)
    if number > limit:
        shown = number if number < 10**15 else f"about 10^{math.log10(number):.0f}"
        raise InvalidInput(f"{name}={shown} is too large to simulate. Give {minimum} to {limit:,}.")
    return number


def plan(
    K: object, N: object, alpha: object, seed: object, decoder: object, inputs: object, instances: object
) -> Experiment:
    """The experiment that these arguments describe, or `InvalidInput`."""
    units, weights = at_most("K", K, MAX_UNITS), at_most("N", N, MAX_INPUT_NUMBERS)
    if weights % units:
        below = weights - weights % units
        nearest = " or ".join(f"N={size}" for size in (below, below + units) if size)
        raise InvalidInput(
            f"K={units} does not divide N={weights}, but each unit needs N/K weights. Try {nearest}."
        )
    load = positive_number("alpha", alpha)
    if not 0.5 < load * weights <= MAX_INPUT_NUMBERS / weights:
        raise InvalidInput(
            f"alpha={load:g} and N={weights} give {load * weights:g} examples. There must be at least one, and "
            f"N times their number at most {MAX_INPUT_NUMBERS:,}. Change alpha or N."
        )
    kind: Any = inputs.strip().lower() if isinstance(inputs, str) else None
    if kind not in get_args(Inputs):
        raise InvalidInput(f"inputs={repr(inputs)[:60]} is unknown. Use 'gaussian' or 'binary'.")
    parsed = parse_decoder(decoder, units)
    machine = Machine(parsed.outputs(), weights // units, round(load * weights), kind)
    return Experiment(
        machine,
        parsed.name,
        load,
        whole_number("seed", seed, 0),
        at_most("instances", instances, MAX_INSTANCES, 2),
    )


def check_steps(experiment: Experiment, log_steps: float, limit: int) -> None:
    """Refuse a job of more than ``limit`` steps, where one instance takes exp(``log_steps``)."""
    affordable = math.floor(math.exp(math.log(limit) - log_steps))
    if experiment.instances > affordable:
        power = log_steps / math.log(10) + math.log10(experiment.instances)
        raise InvalidInput(
            f"{experiment.job} would take about 10^{power:.1f} steps for {experiment.instances} instances; "
            f"the limit is 10^{math.log10(limit):.1f}. Lower N"
            + (f", or ask for at most {affordable} instances." if affordable >= 2 else ".")
        )


def log_counts(counts: Sequence[int], N: int) -> tuple[dict[str, Any], list[str]]:
    """The fields of an exact enumeration, and its notes. A count of 0 has no logarithm, and enters the mean as 1."""
    unsolvable = counts.count(0)
    entropy = mean_and_stderr("entropy", [math.log(max(number, 1)) / N for number in counts])
    note = f"{unsolvable} of {len(counts)} instances have no solution. Each counts as entropy 0."
    return entropy | {"unsolvable": unsolvable, "counts": tuple(counts)}, [note] if unsolvable else []


def mean_and_stderr(name: str, values: Sequence[float]) -> dict[str, Any]:
    """The fields ``name`` and ``name_stderr``."""
    return {
        name: statistics.fmean(values),
        f"{name}_stderr": statistics.stdev(values) / math.sqrt(len(values)),
    }
