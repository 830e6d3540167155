"""Which warnings fail a test."""

import warnings

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from ssljax.exceptions import InputWarning


@pytest.mark.parametrize("kind", [InputWarning, ConvergenceWarning, RuntimeWarning])
def test_ours_and_those_that_our_code_causes_are_errors(kind):
    with pytest.raises(kind):
        warnings.warn("Something is wrong.", kind, stacklevel=1)


@pytest.mark.parametrize("kind", [DeprecationWarning, PendingDeprecationWarning, FutureWarning])
def test_another_librarys_deprecation_is_only_shown(kind):
    with warnings.catch_warnings(record=True) as shown:
        warnings.warn("This will change.", kind, stacklevel=1)
        warnings.warn("This is deprecated.", np.exceptions.VisibleDeprecationWarning, stacklevel=1)
    assert len(shown) == 2
