"""The order of the Letter page."""

from pathlib import Path

import knnsweep as ks
from knnsweep.studies.bench import Bench, Sections
from knnsweep.studies.letter import curse, results, shapes

LEAD = (
    "The results and pictures of Javier Béjar's lecture on k-nearest neighbours (2012), measured "
    "again. The Letter data is by David J. Slate, from the UCI Machine Learning Repository "
    "(CC BY 4.0)."
)


def write(bench: Bench) -> Path:
    letter = ks.load("letter")
    sections: Sections = {
        "The lecture's results": results.lecture(bench, letter),
        "A wide sweep": results.wide_sweep(bench, letter),
        "Decision regions": shapes.decision_regions(bench, letter),
        "Regression": shapes.regressions(bench),
        "Noise features": curse.noise_features(bench, letter),
        "k-d trees": curse.tree_against_scan(bench),
        "Timings": bench.timing(),
    }
    return bench.write("kNN on the Letter data", LEAD, sections)
