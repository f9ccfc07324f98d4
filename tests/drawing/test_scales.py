import numpy as np
import pytest

from knnsweep.drawing.scales import scale_of, spread, steps


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("k", range(1, 101), "linear"),
        ("train_size", range(500, 7201, 100), "linear"),
        ("k", [1, 2, 4, 8, 16, 32], "log"),
        ("ridge", [0, 1e-6, 1e-3, 1], "log"),
        ("pca", [25, np.inf], "words"),
        ("metric", ["cosine", "euclidean"], "words"),
        ("include_ties", [False, True], "words"),
    ],
)
def test_the_kind_of_axis_follows_the_values(name, values, kind):
    scale = scale_of(name, np.array(values))
    assert scale.kind == kind
    assert (np.diff(scale.positions) > 0).all() and np.isfinite(scale.positions).all()
    assert kind != "log" or scale.positions[0] > 0


def test_no_limit_is_a_word_past_the_end_of_the_numbers():
    scale = scale_of("k", np.array([*range(1, 101), np.inf]))
    assert [text for _, text in scale.ticks] == ["20", "40", "60", "80", "100", "all"]
    assert scale.positions[:100] == list(range(1, 101))
    assert scale_of("bandwidth", np.array([0, 1.0, 2.0])).ticks[0] == (0.0, "adaptive")


def test_a_short_log_axis_is_ticked_along_its_whole_length():
    scale = scale_of("bandwidth", np.geomspace(0.05, 3, 15))
    assert [text for _, text in scale.ticks] == ["0.05", "0.1", "0.2", "0.5", "1", "2"]


def test_a_long_run_of_steps_is_ticked_at_round_values():
    ticks = steps("k", np.arange(1, 31), most_ticks=10).ticks
    assert [text for _, text in ticks] == ["5", "10", "15", "20", "25", "30"]


def test_thinning_keeps_the_position_asked_for():
    assert spread(101, 5, keep=30).tolist() == [0, 30, 50, 75, 100]
