import numpy as np
import pytest
from bokeh.models import GlyphRenderer, Image, Line, Select, Title

import knnsweep as ks
from tests.analysis.handmade import random_result, result_of
from tests.browsing import RENDERED, browsing

WEIGHTS = ["uniform", "inverse"]


def sources(drawn, glyph):
    renderers = drawn.select({"type": GlyphRenderer})
    found = [renderer for renderer in renderers if isinstance(renderer.glyph, glyph)]
    return [r.data_source.data for r in sorted(found, key=lambda r: int(r.id.lstrip("p")))]


def titles(drawn):
    return {title.text.text for title in drawn.select({"type": Title})}


def test_curves_hold_the_means_and_errors_of_the_summary_in_rising_order():
    result = random_result(weights=WEIGHTS, k=[5, np.inf, 1], fold=range(4))
    table = ks.summary(result).set_index(["weights", "k"]).sort_index()
    drawn = ks.plot(result)
    assert "Accuracy by k and weights" in titles(drawn)
    for weights, line in zip(WEIGHTS, sources(drawn, Line), strict=True):
        cells = table.loc[weights]
        assert line["word"] == ["1", "5", "all"]
        np.testing.assert_allclose(line["mean"], cells.accuracy, rtol=1e-6)
        np.testing.assert_allclose(line["upper"], cells.accuracy + cells.se, rtol=1e-6)


def test_two_long_axes_make_a_heat_map_and_a_third_a_selector_that_opens_at_the_best_cell():
    result = random_result(k=range(1, 11), weights=WEIGHTS, pca=range(1, 21))
    result.accuracy.loc[{"k": 3, "weights": "inverse", "pca": 7}] = 1
    drawn = ks.plot(result)
    (selector,) = drawn.select({"type": Select})
    assert dict(selector.options)[selector.value] == "inverse"
    (image,) = sources(drawn, Image)[0]["mean"]
    np.testing.assert_allclose(image, result.accuracy.sel(weights="inverse"), rtol=1e-6)


@pytest.mark.parametrize("name", ["recall", "seconds", "vote_ties", "distance_ties"])
def test_what_a_cell_has_besides_scores_can_be_drawn(name):
    X = np.random.default_rng(0).integers(9, size=(200, 6))
    result = ks.sweep(X, X[:, 0] % 2, k=4, search="lsh", lsh_tables=[1, 2, 8], cv=3)
    (line,) = sources(ks.plot(result, score=name), Line)
    np.testing.assert_allclose(line["mean"], result[name].mean("fold"), rtol=1e-6)


def test_a_measure_that_is_absent_or_lacks_the_axis_is_explained():
    result = random_result(k=[1, 2], pca=[1, 2]).assign(seconds=("pca", [2.0, 1.0]))
    assert "Seconds by pca" in titles(ks.plot(result, score="seconds"))
    with pytest.raises(ks.InputError, match="seconds does not vary with k"):
        ks.plot(result, x="k", score="seconds")
    with pytest.raises(ks.InputError, match="search='lsh'"):
        ks.plot(result, score="recall")


def test_x_hue_and_y_steer_the_picture():
    result = random_result(k=range(1, 11), pca=range(1, 21))
    assert len(sources(ks.plot(result, x="k"), Line)) == 1
    assert len(sources(ks.plot(result, hue="k"), Line)) == 10
    assert sources(ks.plot(result, y="pca"), Image)[0]["mean"][0].shape == (20, 10)


def test_a_huge_grid_is_thinned_around_its_best_cell_and_says_so():
    result = random_result(k=range(1, 1001), pca=range(1, 601))
    result.accuracy.loc[{"k": 334, "pca": 78}] = 1
    drawn = ks.plot(result)
    (image,) = sources(drawn, Image)[0]["mean"]
    assert image.size <= 250_000 and image.max() == 1
    assert any("500 of 1,000 values of k" in title for title in titles(drawn))


def test_one_cell_or_a_half_finished_sweep_can_be_drawn():
    assert "Accuracy" in titles(ks.plot(result_of([0.5], k=[1]).sel(k=1)))
    (line,) = sources(ks.plot(result_of([0.5, np.nan, 0.7], k=[1, 2, 3])), Line)
    assert np.isnan(line["mean"]).tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"x": "pcaa"}, "Did you mean 'pca'"),
        ({"x": "fold"}, "not swept"),
        ({"x": "k", "hue": "k"}, "its own axis"),
        ({"hue": "k", "y": "pca"}, "one or the other"),
        ({"hue": "pca"}, "30 curves"),
    ],
)
def test_mistakes_are_explained(options, message):
    with pytest.raises(ks.InputError, match=message):
        ks.plot(random_result(k=[1, 2], pca=range(1, 31), fold=[0, 1]), **options)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{"x": "k"}, {"x": "k", "y": "p"}])
def test_the_notebook_view_works_offline_and_its_selector_and_hover_show_the_chosen_slice(
    options, tmp_path, require
):
    models = ["<i>old</i>", "new"]
    scores = np.broadcast_to([0.25, 0.75], (3, 3, 2))
    drawn = ks.plot(result_of(scores, k=[1, 2, 3], p=[1, 2, 3], model=models), **options)
    path = tmp_path / "cell.html"
    path.write_text(drawn._repr_html_())
    with browsing(require, path.as_uri()) as page:
        frame = page.frames[1]
        frame.wait_for_function(RENDERED)
        frame.locator("select").select_option(label="<i>old</i>")
        centre = frame.evaluate(
            """() => {
              const view = Bokeh.index.query_one(view => view.model.type == "Figure")
              const {left, top} = view.canvas_view.el.getBoundingClientRect()
              const box = view.frame.bbox
              return [left + box.hcenter, top + box.vcenter]
            }"""
        )
        corner = page.locator("iframe").bounding_box()
        for _ in range(100):
            page.mouse.move(corner["x"] + centre[0], corner["y"] + centre[1] + 1, steps=2)
            page.mouse.move(corner["x"] + centre[0], corner["y"] + centre[1])
            if frame.get_by_text("0.25 ± 0.043").count():
                break
        assert frame.get_by_text("0.25 ± 0.043").count()
