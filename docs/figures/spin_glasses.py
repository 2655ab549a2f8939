"""Redraws the figures of the page on spin glasses."""

from pathlib import Path

from replicalc import spin_glass

HERE = Path(__file__).parent
spin_glass("q^2/2", field=0.3, ansatz="full").solve(T=0.3).plot(HERE / "overlaps.png")
sphere = spin_glass("q^3/2", "spherical", field="h", ansatz="1RSB")
sphere.phase_diagram(h=(0, 1.3), T=(0.1, 0.8)).plot(HERE / "three_spins.png")
