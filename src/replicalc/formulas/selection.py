"""Which catalogue holds the formulas for an activation."""

from replicalc.activations.covariance import activation_text
from replicalc.formulas.catalogue import Catalogue, generated_catalogue


def catalogue_for(activation: object) -> Catalogue:
    """The paper's formulas for sign units, which are only read, or the wide tree's for any other."""
    text = activation_text(activation)
    if text == "sign":
        return generated_catalogue()
    from replicalc.activations.custom import derive_activation
    from replicalc.formulas.activation import derived_catalogue

    return (
        generated_catalogue()
        if derive_activation(text).covariance.name == "sign"
        else derived_catalogue(text)
    )
