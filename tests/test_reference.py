"""Known answers on public data, from an independent float64 program."""

import numpy as np
import pandas as pd
import pytest

import knnsweep as ks
from tests import oracle

KS = [1, 2, 3, 4, 5, 10, 30, 100]
FIRST_500 = {"train_size": 500, "shuffle": False}
COSINE_KERNEL = {"metric": "cosine", "weights": "exponential", "bandwidth": 0.07}

# Correct answers out of 2007, for each of KS.
USPS = [
    ({}, [1894, 1894, 1897, 1902, 1895, 1886, 1838, 1734]),
    ({"tie_break": "smallest"}, [1894, 1889, 1896, 1893, 1896, 1878, 1830, 1733]),
    ({"tie_break": "expected"}, [1894, 1883, 1896.67, 1894.25, 1894.5, 1880.33, 1834, 1731.33]),
    ({"p": 0.5}, [1863, 1863, 1865, 1872, 1854, 1832, 1785, 1667]),
    ({"p": 1}, [1882, 1882, 1890, 1896, 1884, 1868, 1818, 1719]),
    ({"p": 3}, [1898, 1898, 1907, 1906, 1906, 1887, 1839, 1746]),
    ({"p": 30}, [1873, 1873, 1886, 1890, 1881, 1881, 1853, 1755]),
    ({"p": np.inf}, [1738, 1738, 1737, 1741, 1743, 1708, 1506, 1407]),
    ({"scale": "standard"}, [1863, 1863, 1865, 1874, 1864, 1847, 1807, 1710]),
    ({"scale": "standard", "p": 30}, [1699, 1699, 1682, 1684, 1685, 1645, 1546, 1414]),
    ({"pca": 1}, [718, 718, 736, 733, 757, 766, 788, 805]),
    ({"pca": 25}, [1899, 1899, 1902, 1905, 1899, 1892, 1861, 1786]),
    ({"pca": 39}, [1909, 1909, 1913, 1911, 1902, 1891, 1857, 1780]),
    ({"pca": 25, "p": 1}, [1898, 1898, 1900, 1894, 1904, 1894, 1859, 1796]),
    (FIRST_500, [1732, 1732, 1702, 1699, 1685, 1640, 1513, 1094]),
    (FIRST_500 | {"pca": 25}, [1765, 1765, 1730, 1740, 1714, 1683, 1591, 1245]),
    (FIRST_500 | {"pca": 25, "fit_on": "pool"}, [1780, 1780, 1749, 1754, 1725, 1709, 1608, 1254]),
    ({"weights": "inverse"}, [1894, 1894, 1897, 1901, 1897, 1887, 1842, 1742]),
    ({"weights": "inverse_square"}, [1894, 1894, 1898, 1902, 1899, 1888, 1849, 1757]),
    ({"weights": "gaussian"}, [1894, 1894, 1897, 1901, 1896, 1887, 1840, 1740]),
    ({"weights": "tricube"}, [1894, 1894, 1894, 1894, 1897, 1902, 1902, 1893]),
    ({"metric": "cosine"}, [1892, 1892, 1897, 1904, 1892, 1887, 1829, 1729]),
    (COSINE_KERNEL, [1892, 1892, 1900, 1904, 1901, 1895, 1861, 1792]),
    ({"metric": "correlation"}, [1904, 1904, 1908, 1909, 1905, 1892, 1850, 1758]),
]

# Leave-one-out RMSE of the mean and of the local line, and the error allowed in the second.
REGRESSION = [
    ("mcycle", {"k": "all", "weights": "gaussian", "bandwidth": 1.5}, 25.095990, 23.693937, 1e-6),
    ("mcycle", {"k": "all", "weights": "tricube", "bandwidth": 4}, 25.332090, 23.977587, 1e-6),
    ("concrete", {"k": 50}, 11.417582, 7.149606, 1e-6),
    # Fewer rows than features, so the rank cut-off decides.
    ("concrete", {"k": 5}, 8.669550, 476, 1),
]


def name_of(value):
    return ",".join(f"{k}={v}" for k, v in value.items()) if isinstance(value, dict) else ""


def correct(result):
    return (result.accuracy * result.n_test).round(2)


@pytest.fixture(scope="module")
def usps(shared_data):
    data = ks.load("usps")
    return {
        "X": np.asarray(data.X),
        "y": np.asarray(data.y),
        "test": (np.asarray(data.X_test), np.asarray(data.y_test)),
    }


@pytest.fixture(scope="module")
def letter(shared_data):
    data = ks.load("letter")
    return np.asarray(data.X), np.asarray(data.y)


@pytest.fixture(scope="module")
def curves(shared_data):
    mcycle = pd.read_csv(shared_data / "files/mcycle.csv")
    concrete = pd.read_csv(shared_data / "files/Concrete_Data.csv", sep=";").to_numpy()
    return {
        "mcycle": (mcycle[["times"]].to_numpy(), mcycle.accel.to_numpy()),
        "concrete": (concrete[:, :-1], concrete[:, -1]),
    }


@pytest.mark.parametrize(("settings", "expected"), USPS, ids=name_of)
def test_usps_cell_alone(usps, settings, expected):
    result = ks.sweep(usps["X"], usps["y"], test=usps["test"], k=KS, **settings)
    assert correct(result).values.tolist() == expected


@pytest.mark.parametrize(
    "grid",
    [{"pca": range(1, 257)}, {"p": range(1, 31)}, {"train_size": [500, 2000], "shuffle": False}],
    ids=["widths", "powers", "sizes"],
)
def test_usps_cells_inside_a_shared_grid(shared_data, grid):
    result = correct(ks.sweep(ks.load("usps"), k=KS, **grid))
    axis = next(iter(grid))
    rows = [row for row in USPS if row[0].keys() == grid.keys() and row[0][axis] in grid[axis]]
    assert rows
    for settings, expected in rows:
        assert result.sel({axis: settings[axis]}).values.tolist() == expected


def test_usps_leave_one_out(usps):
    result = ks.sweep(usps["X"], usps["y"], cv="loo", k=KS)
    assert correct(result).values.tolist() == [7087, 7087, 7083, 7080, 7061, 7038, 6862, 6570]


@pytest.mark.parametrize(
    ("metric", "k", "expected"),
    [("euclidean", 1, 19182), ("manhattan", 5, 19225), ("correlation", 1, 19011)],
)
def test_letter_ten_folds(letter, metric, k, expected):
    result = ks.sweep(*letter, cv=10, weights="inverse", metric=metric, k=k)
    assert correct(result).sum() == expected


def test_a_rotation_of_letter_changes_nothing(letter):
    X, y = letter
    test = X[16000:], y[16000:]
    result = correct(ks.sweep(X[:16000], y[:16000], test=test, pca=[None, 16], k=range(1, 31)))
    assert result.sel(k=[1, 4, 10]).values.tolist() == [[3826, 3834, 3798]] * 2
    assert result[0].values.tolist() == result[1].values.tolist()


@pytest.mark.parametrize(("name", "settings", "mean", "linear", "slack"), REGRESSION, ids=name_of)
def test_regression_leave_one_out(curves, name, settings, mean, linear, slack):
    rmse = ks.sweep(*curves[name], cv="loo", regressor=["mean", "linear"], **settings).rmse
    assert rmse.values.tolist() == [pytest.approx(mean, abs=1e-6), pytest.approx(linear, abs=slack)]


@pytest.mark.parametrize(("name", "settings", "mean", "linear", "slack"), REGRESSION, ids=name_of)
def test_the_oracle_regresses_as_the_reference(curves, name, settings, mean, linear, slack):
    for regressor, expected, allowed in [("mean", mean, 1e-6), ("linear", linear, slack)]:
        cell = oracle.Cell(task="regression", regressor=regressor, **settings)
        (scores,) = oracle.evaluate(*curves[name], cell, cv="loo")
        assert scores["rmse"] == pytest.approx(expected, abs=allowed)


@pytest.mark.parametrize(("fit_on", "expected"), [("subset", 1740), ("pool", 1754)])
def test_the_oracle_classifies_as_the_reference(usps, fit_on, expected):
    cell = oracle.Cell(k=4, train_size=500, pca=25, fit_on=fit_on)
    (scores,) = oracle.evaluate(cell=cell, **usps)
    assert round(scores["accuracy"] * 2007) == expected
