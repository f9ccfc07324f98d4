import pytest

from knnsweep.axes.weightings import Weighting


@pytest.mark.parametrize(
    "form", [("polynomial", 2, 4), ("inverse", 1, 2), ("inverse", 0), ("exponential", 3)]
)
def test_a_record_that_the_kernels_would_misread_is_refused(form):
    with pytest.raises(NotImplementedError, match="no form"):
        Weighting("new", *form)
