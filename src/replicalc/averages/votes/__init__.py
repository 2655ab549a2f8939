"""Averages over the votes of K units."""

from replicalc.averages.votes.generalization import error_form
from replicalc.averages.votes.methods.teacher_spectrum import MAX_SPECTRUM_UNITS, spectrum_averages
from replicalc.averages.votes.orthants import orthant_distance
from replicalc.averages.votes.selection import coarse_trace, ladder

__all__ = [
    "MAX_SPECTRUM_UNITS",
    "coarse_trace",
    "error_form",
    "ladder",
    "orthant_distance",
    "spectrum_averages",
]
