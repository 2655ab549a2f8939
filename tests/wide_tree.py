"""The wide tree of spherical weights at any overlap map, put together from the generated parts."""

from replicalc_generated import parts

RESOLUTION = 4


def _terms(parts, scenario, q, one_minus_q, Q2, one_minus_Q2):
    entropic, entropic_slope = getattr(parts, f"spherical_{scenario}")(q, one_minus_q)[2:4]
    energy, energy_slope = getattr(parts, f"sign_{scenario}")(Q2, one_minus_Q2, RESOLUTION)
    return (entropic, parts.SPHERICAL_LOG_TOTAL, energy), (entropic_slope, energy_slope)


def entropy(scenario, q, one_minus_q, Q2, one_minus_Q2, alpha):
    values, _ = _terms(parts, scenario, q, one_minus_q, Q2, one_minus_Q2)
    return getattr(parts, f"{scenario}_entropy")(*values, alpha)


def load(scenario, q, one_minus_q, Q2, one_minus_Q2, Q2_slope, parts=parts):
    _, slopes = _terms(parts, scenario, q, one_minus_q, Q2, one_minus_Q2)
    return parts.load(*slopes, Q2_slope)
