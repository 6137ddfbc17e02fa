"""What the tests of ranks share."""

import pytest


def assert_near(result, truth_j):
    """Short ranks that start apart have wide bars. Counting a device twice would miss by far more."""
    allowed_j = min(max(0.03 * truth_j, 2 * result["energy_err_j"]), 0.25 * truth_j)
    assert result["energy_j"] == pytest.approx(truth_j, abs=allowed_j)
