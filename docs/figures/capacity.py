"""Draws capacity.png for the README, with the report's own code: ``python docs/figures/capacity.py``."""

from pathlib import Path

from replicalc.files import write_atomically
from replicalc.report import data, drawing
from replicalc.report.figures import capacities

figure = capacities.figure({key: study() for key, study in capacities.STUDIES.items()})
if missing := data.missing(figure):
    raise SystemExit("\n".join(["These points failed, so nothing was drawn:", *missing]))
write_atomically(Path(__file__).with_suffix(".png"), drawing.picture(figure.panels, "png"))
