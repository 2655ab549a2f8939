"""Which catalogue holds the formulas for an activation."""

from replicalc.formulas.catalogue import Catalogue, generated_catalogue
from replicalc.model.activations.covariance import activation_text


def catalogue_for(activation: object) -> Catalogue:
    """The paper's formulas for sign units, which are only read, or the wide tree's for any other."""
    text = activation_text(activation)
    if text == "sign":
        return generated_catalogue()
    from replicalc.formulas.activation import derived_catalogue
    from replicalc.model.activations.custom import derive_activation

    return (
        generated_catalogue()
        if derive_activation(text).covariance.name == "sign"
        else derived_catalogue(text)
    )
