"""Real machines of finite size, measured to check the theory. The measuring code shares nothing with it."""

from replicalc.simulate.counting import count
from replicalc.simulate.results import SimulatedCount, SimulatedOverlaps
from replicalc.simulate.sampling import overlaps

__all__ = ["SimulatedCount", "SimulatedOverlaps", "count", "overlaps"]
