"""The headline workloads."""

from numpy.random import Generator

from benchmarks.inputs import letter, mnist, noise, usps
from benchmarks.peers import FAISS, INTELEX, SKLEARN, TREE
from benchmarks.searches import search_race
from benchmarks.sweeps import grid_search_race, sweep_race
from benchmarks.timing import Comparison

TEN = range(1, 11)
WIDTHS_AND_100_KS = {"pca": range(1, 257), "k": range(1, 101)}
LETTER_GRID = {
    "cv": 10,
    "p": [1, 2],
    "k": range(1, 31),
    "weights": ["uniform", "inverse", "inverse_square"],
}

WORKLOADS = [
    Comparison(
        "S1",
        "USPS, pca 1..256 x k 1..10",
        20,
        lambda: sweep_race(usps(), [FAISS], pca=range(1, 257), k=TEN),
    ),
    Comparison(
        "S1b",
        "USPS, pca 1..256 x k 1..100",
        15,
        lambda: sweep_race(usps(), [FAISS], **WIDTHS_AND_100_KS),
    ),
    Comparison(
        "S2",
        "USPS, p 1..30 x k 1..10",
        100,
        lambda: sweep_race(usps(), [FAISS], sample=24, p=range(1, 31), k=TEN),
    ),
    Comparison(
        "S3",
        "USPS, train_size 500..7200:100 x 50 repeats x k 1..10",
        80,
        lambda: sweep_race(usps(), [FAISS], train_size=range(500, 7201, 100), repeats=50, k=TEN),
    ),
    Comparison(
        "S4",
        "Letter, 10 folds, p 1 and 2 x k 1..30 x 3 weightings",
        4,
        lambda: sweep_race(letter(), [FAISS], **LETTER_GRID),
    ),
    Comparison(
        "S5",
        "MNIST, one Euclidean search, k 10",
        4,
        lambda: search_race(mnist(), [FAISS]),
    ),
    Comparison(
        "S6",
        "MNIST, one Manhattan search, 2000 queries, k 10",
        3,
        lambda: search_race(mnist().first_queries(2000), [INTELEX, FAISS], p=1, sample=1000),
    ),
    Comparison(
        "S7",
        "Gaussian noise, 200000 x 128, 10000 queries, k 10",
        1.2,
        lambda: search_race(noise(Generator.standard_normal, 200_000, 128, 10_000), [FAISS]),
    ),
    Comparison(
        "S8",
        "USPS, one Euclidean search, k 10",
        1,
        lambda: search_race(usps(), [FAISS, INTELEX, SKLEARN]),
    ),
    Comparison(
        "S9",
        "Uniform, 1000000 x 3, 200000 queries, k 10",
        1,
        lambda: search_race(noise(Generator.random, 1_000_000, 3, 200_000), [TREE]),
    ),
]

GRID_SEARCHES = [
    Comparison(
        "S1b-gridsearch",
        "S1b's grid",
        None,
        lambda: grid_search_race(
            usps(), {"pca": range(16, 257, 32), "k": range(10, 101, 20)}, **WIDTHS_AND_100_KS
        ),
    ),
    Comparison(
        "S4-gridsearch",
        "S4's grid",
        None,
        lambda: grid_search_race(
            letter(), {"p": [1, 2], "k": [15], "weights": ["uniform", "distance"]}, **LETTER_GRID
        ),
    ),
]
