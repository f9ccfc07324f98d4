"""The order of the USPS page."""

from pathlib import Path

import knnsweep as ks
from knnsweep.studies.study import Sections, Study
from knnsweep.studies.usps import extensions, images, published
from knnsweep.studies.usps.claims import claims_table

LEAD = (
    "A rerun of the k-nearest-neighbour study by Heiberg, Andersen and Siddiqi (UC San Diego, "
    "2011), scored on all 2007 test digits where it sampled about 100, and then the experiments "
    "that it left out. The digits are from the US Postal Service and Le Cun et al. (1990), as "
    "distributed by Hastie, Tibshirani and Friedman."
)


def write_usps_page(study: Study) -> Path:
    usps = ks.load("usps")
    results = published.minkowski(study, usps) | published.similarity(study, usps)
    results["pairs"] = extensions.sweep_pairs(study, usps)
    by_metric, chosen = images.sweep_metrics(study, usps)
    sections: Sections = {
        "Claims": claims_table(results),
        "Minkowski distances": published.minkowski_figures(results),
        "Similarities": published.similarity_figures(results),
        "Regressed masks": published.regressed_masks(results),
        "Pairs and targets": extensions.pairs_and_targets(study, usps, results["pairs"]),
        "Tie-breakers": extensions.tie_breakers(study, usps),
        "Cross-validated choices": extensions.cross_validation(study, usps),
        "Oja's rule": extensions.oja(study, usps),
        "Sampling noise": extensions.sampling_noise(study, usps, results["k"]),
        "Image distances": images.image_metrics(by_metric, chosen),
        "Mistakes": images.mistakes(study, usps, chosen),
        "MNIST": images.mnist(study, chosen),
        "Timings": study.timings_section(),
    }
    return study.write("kNN on the USPS digits", LEAD, sections)
