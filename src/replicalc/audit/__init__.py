"""The paper, claim by claim: each printed formula beside the derived one, with a computed verdict.

>>> from replicalc import audit
>>> audit.printed("26").expr - 1
-Gamma**2/(2*pi**2*K**2*alpha**2)
>>> audit.run("26")[0].verdict
'misprint'
"""

from replicalc.audit.paper import CLAIMS, find
from replicalc.audit.rows import SOURCE, Row
from replicalc.errors import InvalidInput
from replicalc.formulas import Formula
from replicalc.progress import progress_bar

__all__ = ["SOURCE", "Row", "printed", "run"]


def run(*equations: str | int, progress: bool = False) -> list[Row]:
    """Compare a transcription of the paper with the derived formulas and the solved saddle points.

    Parameters
    ----------
    *equations : str or int
        Equation numbers, or names of claims in the prose. The default is all of them, in the paper's order.
    progress : bool
        Whether to show progress on standard error.

    Raises
    ------
    InvalidInput
        If the paper has no such equation or claim.
    NotConverged
        If a number that a verdict rests on cannot be computed. No verdict is guessed.
    """
    claims = [find(each) for each in equations] or CLAIMS
    rows = []
    with progress_bar("Auditing", len(claims), show=progress) as advance:
        for claim in claims:
            rows.append(claim.judged())
            advance(1)
    return rows


def printed(equation: str | int) -> Formula:
    """A formula as it is printed, right or wrong, with the methods of those from `formulas.get`.

    Symbols that other equations define, such as B, D or N1, have their derived meaning, so that a misprint shows
    only in the equation that has it.

    Parameters
    ----------
    equation : str or int
        An equation, as ``26``, ``"26"``, ``"eq26"`` or ``"(26)"``, or the name of a claim in the prose.

    Raises
    ------
    InvalidInput
        If there is no such equation or claim, or if the claim is in words only.
    """
    claim = find(equation)
    if claim.printed is None:
        raise InvalidInput(
            f"The claim {claim.equation!r} has no formula. Read it with audit.run({claim.equation!r})."
        )
    return claim.printed
