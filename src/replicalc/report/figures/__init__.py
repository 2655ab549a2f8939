"""The figures, one to a module. Each states its studies, and builds its panels and caption from their tables."""

from replicalc.report.figures import capacities, entropies, learning, replicons, scalings, spectrum
from replicalc.report.studies import Topic

TOPICS: dict[str, Topic] = {
    "entropies": entropies,
    "capacities": capacities,
    "spectrum": spectrum,
    "scalings": scalings,
    "replicons": replicons,
    "learning": learning,
}
