import re

import numpy as np
import pytest
import xarray as xr

import knnsweep as ks
from knnsweep.studies import run_study
from knnsweep.studies.usps import claims


def cells_after(first, page):
    row = re.search(rf"<tr><td>{re.escape(first)}</td>(.*?)</tr>", page)
    return re.findall("<td>(.*?)</td>", row[1])


@pytest.mark.slow
def test_the_letter_page_holds_the_lectures_results_and_resumes(shared_data, tmp_path):
    page = run_study("letter", tmp_path, quick=True).read_text(encoding="utf-8")
    assert cells_after("euclidean", page) == ["1", "96.0%", "95.91%"]
    assert cells_after("manhattan", page)[:2] == ["5", "95.9%"]
    assert "Béjar" in page
    assert "quick version" in page
    store = tmp_path / "letter-lecture-quick.zarr"
    seconds = ks.open_results(store).seconds.values
    run_study("letter", tmp_path, quick=True)
    np.testing.assert_allclose(ks.open_results(store).seconds, seconds)


@pytest.mark.slow
def test_the_usps_page_holds_every_figure_and_a_verdict_on_each_claim(
    shared_data, tmp_path, two_workers
):
    page = run_study("usps", tmp_path, quick=True, client=two_workers).read_text(encoding="utf-8")
    assert set(re.findall(r"Figure (\d+)\. ", page)) == {str(n) for n in range(1, 12)}
    assert cells_after("Best Euclidean accuracy over k", page) == ["94.52%", "94.77%", "yes"]
    assert cells_after("Neighbor unit beats pointwise unit", page) == [
        "+1.7 points",
        "-4.45 points",
        "no",
    ]
    assert "500 MNIST test digits" in page


@pytest.mark.parametrize(
    ("ours", "holds"), [(93.5, True), (95.3, True), (92.0, False), (96, False)]
)
def test_a_published_accuracy_holds_within_two_standard_errors(ours, holds):
    assert claims.reaches("", 94.5, xr.DataArray(ours)).holds == holds


def test_a_trend_holds_only_in_the_published_direction_on_every_form():
    x = np.arange(5.0)
    falling, mixed = (xr.DataArray(rows, dims=["data", "k"]) for rows in ([-x, -2 * x], [-x, x]))
    assert claims.trend("", x, falling, -1).holds
    assert not claims.trend("", x, mixed, -1).holds
