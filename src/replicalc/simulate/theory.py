"""Puts the theory's values beside measured ones. No other module of the simulations knows the theory."""

from collections.abc import Sequence
from typing import Any

from replicalc import solve
from replicalc.errors import ReplicalcError
from replicalc.simulate.experiment import Experiment


def theory_fields(
    solver: str, names: Sequence[str], experiment: Experiment
) -> tuple[dict[str, Any], list[str]]:
    """The ``*_theory`` fields with their ``uncertainty``, and the theory's notes. Its failure is only a note."""
    try:
        result = getattr(solve, solver)(
            K=experiment.machine.K, alpha=experiment.alpha, decoder=experiment.decoder
        )
    except ReplicalcError as error:
        missing = dict.fromkeys(f"{name}_theory" for name in names)
        return missing | {"uncertainty": {}}, [f"The theory gives no value here. {error}"]
    values = {f"{name}_theory": getattr(result, name) for name in names}
    bounds = {f"{name}_theory": result.uncertainty[name] for name in names if name in result.uncertainty}
    return values | {"uncertainty": bounds}, [f"Theory: {note}" for note in result.notes]
