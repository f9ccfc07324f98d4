import subprocess
import sys

import numpy as np
import pytest
from sklearn.model_selection import KFold, StratifiedKFold

from knnsweep.method.partitions import plain_folds, stratified_folds


def folds_of(kind, classes, count, seed):
    splitter = kind(count, shuffle=seed is not None, random_state=seed)
    folds = np.empty(len(classes))
    for fold, (_, held_out) in enumerate(splitter.split(classes, classes)):
        folds[held_out] = fold
    return folds


@pytest.mark.filterwarnings("ignore:The least populated class")
@pytest.mark.parametrize("seed", [None, 0, 7, 2**31 + 5])
@pytest.mark.parametrize(("n_rows", "n_classes"), [(13, 1), (150, 3), (201, 40), (3001, 300)])
def test_folds_are_those_of_scikit_learn(n_rows, n_classes, seed):
    # Uneven classes, of which some are rare and some absent.
    classes = (np.random.default_rng(0).random(n_rows) ** 3 * n_classes).astype(np.int32) * 2
    for count in (2, 5, 13):
        expected = folds_of(StratifiedKFold, classes, count, seed)
        np.testing.assert_array_equal(stratified_folds(classes, count, seed), expected)
        expected = folds_of(KFold, classes, count, seed)
        np.testing.assert_array_equal(plain_folds(n_rows, count, seed), expected)


def test_drawing_folds_does_not_import_scikit_learn():
    program = """
import sys
import numpy as np
from knnsweep.axes.options import Options
from knnsweep.method.folds import Labelled, draw_folds

for stratified in (True, False):
    assert len(draw_folds(Options(cv=3), Labelled(np.arange(12) % 2, stratified, None))[0]) == 3
assert "sklearn" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
