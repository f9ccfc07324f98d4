"""The data of every workload, as arrays in memory. Public sets are read from KNNSWEEP_DATA."""

import gzip
import os
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import knnsweep as ks


@dataclass(frozen=True)
class Input:
    X: np.ndarray
    y: np.ndarray
    queries: np.ndarray | None = None
    truth: np.ndarray | None = None

    @property
    def test(self):
        return None if self.queries is None else (self.queries, self.truth)

    def first_queries(self, count):
        if self.queries is None:
            return self
        return replace(self, queries=self.queries[:count], truth=self.truth[:count])

    def first_rows(self, count):
        return Input(self.X[:count], self.y[:count])

    def map(self, change):
        return replace(self, X=change(self.X), queries=change(self.queries))

    def in_order(self, keys):
        order = np.argsort(keys, kind="stable")
        return replace(self, X=self.X[order], y=self.y[order])


def public_file(name):
    path = Path(os.environ.get("KNNSWEEP_DATA", "."), name)
    if not path.exists():
        raise SystemExit(f"This workload needs {name} in the folder that KNNSWEEP_DATA names.")
    return path


def floats(array):
    return np.ascontiguousarray(array, dtype=np.float32)


@cache
def usps():
    data = ks.load("usps")
    return Input(floats(data.X), np.asarray(data.y), floats(data.X_test), np.asarray(data.y_test))


@cache
def letter():
    data = ks.load("letter")
    return Input(floats(data.X), np.unique(np.asarray(data.y), return_inverse=True)[1])


@cache
def mnist():
    def read(name, header):
        content = gzip.decompress(public_file(f"mnist/{name}-ubyte.gz").read_bytes())
        return np.frombuffer(content, np.uint8, offset=header)

    def part(name):
        images = read(f"{name}-images-idx3", 16).reshape(-1, 784)
        return floats(images), read(f"{name}-labels-idx1", 8).astype(int)

    return Input(*part("train"), *part("t10k"))


def housing():
    table = pd.read_csv(public_file("files/housing.csv")).select_dtypes("number").dropna()
    y = table.pop("median_house_value").to_numpy(float)
    X = floats((table - table.mean()) / table.std())
    held = np.arange(len(y)) % 10 == 0
    return Input(X[~held], y[~held], X[held], y[held])


def noise(distribution, rows, features, queries):
    """Incompressible rows. `distribution` is a method of numpy's Generator."""
    X = distribution(np.random.default_rng(0), (rows + queries, features), dtype=np.float32)
    y = (X[:, 0] > np.median(X[:, 0])).astype(int)
    return Input(X[:rows], y[:rows], X[rows:], y[rows:])


def blobs(rows=30_000, features=64, queries=2000, classes=10):
    """Overlapping classes whose variance falls off across directions, as real data's does."""
    rng = np.random.default_rng(0)
    y = rng.integers(classes, size=rows + queries)
    latent = min(features, 256)
    X = 0.6 * rng.standard_normal((classes, latent))[y] + rng.standard_normal((len(y), latent))
    mixing = np.linalg.qr(rng.standard_normal((features, latent)))[0].T
    X = floats(X / np.sqrt(np.arange(1, latent + 1)) @ mixing)
    return Input(X[:rows], y[:rows], X[rows:], y[rows:])
