"""Models that the theory of internal representations does not cover are refused, and give no number."""

import pytest
import sympy as sp

from replicalc import DerivationError
from replicalc_derivations.committee.representations import count, stability
from replicalc_derivations.model import Model
from replicalc_derivations.symbols import n


@pytest.mark.parametrize(
    "entropy",
    [
        lambda overlaps: sp.nan,
        lambda overlaps: sp.log(overlaps.log_determinant()),
        lambda overlaps: overlaps.log_determinant() + 1,
        lambda overlaps: sp.sqrt(n) * overlaps.own,
        lambda overlaps: n * sp.log(overlaps.own - overlaps.own),
    ],
)
def test_a_weights_entropy_without_a_limit_is_refused(entropy):
    with pytest.raises(DerivationError, match=r"must be finite|is undefined for this model"):
        count.derive(Model(weights_entropy=entropy))


def test_the_replicons_refuse_an_entropy_whose_hessian_they_do_not_know():
    model = Model(weights_entropy=lambda overlaps: overlaps.common * overlaps.log_determinant())
    with pytest.raises(DerivationError, match="multiple of ln det"):
        stability.derive(model)
