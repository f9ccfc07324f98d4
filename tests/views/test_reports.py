import numpy as np
import pytest
import xarray as xr
from bokeh.models import Text
from sklearn.datasets import load_digits

import knnsweep as ks
from knnsweep.views.confusion import confusion_of_predictions
from knnsweep.views.diagnostics import residual_plot
from tests.analysis.handmade import random_result
from tests.browsing import RENDERED, browsing

MARKUP = "</script><img src=x onerror=window.ran=1>"


def test_kept_predictions_give_the_confusion_matrix_without_the_rows_never_scored():
    truth = xr.DataArray(np.array(list("aabb"), dtype=object), {"row": range(4)})
    predictions = truth.copy(data=np.array(["a", "b", "b", ""], dtype=object))
    drawn = confusion_of_predictions(predictions, truth, "")
    numbers = next(r for r in drawn.renderers if isinstance(r.glyph, Text)).data_source.data
    assert drawn.renderers[0].data_source.data["count"][0].tolist() == [[1, 1], [0, 1]]
    assert (numbers["x"].tolist(), numbers["y"].tolist()) == ([0, 1, 1], [0, 0, 1])


def test_of_very_many_classes_the_most_confused_are_drawn():
    truth = xr.DataArray(np.arange(100_000), {"row": range(100_000)})
    drawn = confusion_of_predictions(truth.where(truth != 99_999, 5), truth, "")
    counts = drawn.renderers[0].data_source.data["count"][0]
    assert counts.shape == (200, 200) and counts[-1, 5] == 1


def test_residuals_are_truth_less_prediction():
    truth = xr.DataArray([1.0, 2.0, 3.0], {"row": [0, 1, 5]})
    (dots,) = residual_plot(truth.copy(data=[1.5, np.nan, 2.0]), truth).renderers
    assert dots.data_source.data["residual"].tolist() == [-0.5, 1.0]
    assert dots.data_source.data["row"].tolist() == [0, 5]


def test_a_small_best_cell_is_run_again_for_its_confusion_matrix(tmp_path):
    result = ks.sweep(ks.load("digits"), k=[1, 30])
    wrong = round(float(((1 - result.accuracy.sel(k=1)) * result.n_test).sum()))
    page = ks.report(result, tmp_path / "digits.html").read_text()
    assert f"{wrong} wrong of 1,797" in page
    assert result.attrs["fingerprint"] in page


@pytest.mark.parametrize("keep", [(), "confusion", "predictions"])
def test_a_report_by_a_test_score_shows_the_mistakes_on_the_test_rows(keep, tmp_path):
    X, y = load_digits(return_X_y=True)
    np.savez(tmp_path / "digits.npz", X=X[:300], y=y[:300], X_test=X[-200:], y_test=y[-200:])
    result = ks.sweep(ks.load(tmp_path / "digits.npz"), k=[1, 30], cv=3, keep=keep)
    wrong = round(200 * (1 - result.test_accuracy.max().item()))
    page = ks.report(result, tmp_path / "page.html", "test_accuracy").read_text()
    assert f"{wrong} wrong of 200" in page


def test_a_tilde_means_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    ks.report(random_result(k=[1, 2]), "~/page.html")
    assert list(tmp_path.rglob("*.html")) == [tmp_path / "home" / "page.html"]


def test_a_result_whose_data_is_gone_still_gets_its_report(tmp_path):
    result = ks.sweep(ks.load("digits"), k=[1, 30])
    result.attrs["source"] = '{"source": "gone.csv"}'
    assert "--keep confusion" in ks.report(result, tmp_path / "page.html").read_text()


def test_a_path_that_cannot_be_written_is_explained(tmp_path):
    with pytest.raises(ks.InputError, match="Cannot write"):
        ks.report(random_result(k=[1, 2]), tmp_path)


def test_a_report_never_replaces_a_file_that_is_not_a_page(tmp_path):
    data = tmp_path / "train.csv"
    data.write_text("1,2")
    with pytest.raises(ks.InputError, match="exists"):
        ks.report(random_result(k=[1, 2]), data)
    assert data.read_text() == "1,2"


@pytest.mark.slow
def test_a_million_cells_fit_in_10_mb_and_draw_offline(tmp_path, require):
    result = random_result(k=range(1, 101), pca=range(1, 251), p=range(1, 41), fold=[0, 1])
    path = ks.report(result, tmp_path / "million.html")
    assert path.stat().st_size < 10_000_000
    with browsing(require, path.as_uri()) as page:
        page.wait_for_function(RENDERED)
        assert page.locator(".bk-Figure").count() == 3 + 3 + 1
        assert page.get_by_text("The best of 1,000,000 cells").is_visible()


@pytest.mark.slow
def test_labels_stay_text_in_a_browser(tmp_path, require):
    result = random_result(k=[1, 2], **{MARKUP: [MARKUP, "$$x$$"]})
    labels = {"true": [MARKUP, "b"], "predicted": [MARKUP, "b"]}
    result["confusion"] = xr.DataArray([[5, 1], [2, 6]], labels)
    result.attrs["notes"] = [MARKUP]
    path = ks.report(result, tmp_path / "labels.html", title=MARKUP)
    with browsing(require, path.as_uri()) as page:
        page.wait_for_function(RENDERED)
        for figure in page.locator(".bk-Figure").all():
            figure.hover(position={"x": 300, "y": 200})
        page.locator(".bk-tooltip-row-value", has_text=MARKUP).first.wait_for()
        assert page.locator("h1").inner_text() == MARKUP
        assert page.locator("img").count() == 0
        assert page.evaluate("window.ran") is None
