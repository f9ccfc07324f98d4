"""The order of the USPS page."""

from pathlib import Path

import knnsweep as ks
from knnsweep.studies.bench import Bench, Sections
from knnsweep.studies.usps import beyond, images, published
from knnsweep.studies.usps.claims import claims_table

LEAD = (
    "A rerun of the k-nearest-neighbour study by Heiberg, Andersen and Siddiqi (UC San Diego, "
    "2011), scored on all 2007 test digits where it sampled about 100, and then the experiments "
    "that it left out. The digits are from the US Postal Service and Le Cun et al. (1990), as "
    "distributed by Hastie, Tibshirani and Friedman."
)


def write(bench: Bench) -> Path:
    usps = ks.load("usps")
    results = published.minkowski(bench, usps) | published.similarity(bench, usps)
    results["pairs"] = beyond.sweep_pairs(bench, usps)
    by_metric, chosen = images.choose(bench, usps)
    sections: Sections = {
        "Claims": claims_table(results),
        "Minkowski distances": published.minkowski_figures(results),
        "Similarities": published.similarity_figures(results),
        "Regressed masks": published.regressed_masks(results),
        "Pairs and targets": beyond.pairs_and_targets(bench, usps, results["pairs"]),
        "Tie-breakers": beyond.tie_breakers(bench, usps),
        "Cross-validated choices": beyond.cross_validation(bench, usps),
        "Oja's rule": beyond.oja(bench, usps),
        "Sampling noise": beyond.protocol_noise(bench, usps, results["k"]),
        "Image distances": images.image_metrics(by_metric, chosen),
        "Mistakes": images.mistakes(bench, usps, chosen),
        "MNIST": images.mnist(bench, chosen),
        "Timings": bench.timing(),
    }
    return bench.write("kNN on the USPS digits", LEAD, sections)
