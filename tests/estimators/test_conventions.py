import inspect

import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import knnsweep as ks
from knnsweep.axes.table import AXES


@parametrize_with_checks([ks.KNNClassifier(), ks.KNNRegressor()])
def test_scikit_learn_accepts_the_estimator(estimator, check):
    check(estimator)


def test_every_axis_is_a_parameter_of_the_tasks_it_serves():
    classifier, regressor = (
        set(kind().get_params()) for kind in (ks.KNNClassifier, ks.KNNRegressor)
    )
    assert set(AXES) <= classifier | regressor
    assert classifier - regressor == {"per_class", "class_weight", "tie_break"}
    assert regressor - classifier == {"regressor", "local_ridge"}


def test_only_k_is_positional_and_help_lists_the_parameters():
    assert ks.KNNClassifier(3).k == 3
    with pytest.raises(TypeError):
        ks.KNNClassifier(3, 1.0)
    assert AXES["pca"].help in inspect.getdoc(ks.KNNRegressor)
