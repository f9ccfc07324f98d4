"""The order of the Letter page."""

from pathlib import Path

import knnsweep as ks
from knnsweep.studies.letter import accuracy, dimensions, models
from knnsweep.studies.study import Sections, Study

LEAD = (
    "The results and pictures of Javier Béjar's lecture on k-nearest neighbours (2012), measured "
    "again. The Letter data is by David J. Slate, from the UCI Machine Learning Repository "
    "(CC BY 4.0)."
)


def write_letter_page(study: Study) -> Path:
    letter = ks.load("letter")
    sections: Sections = {
        "The lecture's results": accuracy.lecture(study, letter),
        "A wide sweep": accuracy.wide_sweep(study, letter),
        "Decision regions": models.decision_regions(study, letter),
        "Regression": models.regressions(study),
        "Noise features": dimensions.noise_features(study, letter),
        "k-d trees": dimensions.tree_against_scan(study),
        "Timings": study.timings_section(),
    }
    return study.write("kNN on the Letter data", LEAD, sections)
