"""Steps found in real training logs, against model-labelled lines."""

import pytest

from simulator import Machine
from wrapping import LOGS, score_log


@pytest.mark.skipif(not LOGS.is_dir(), reason=f"{LOGS} is absent")
@pytest.mark.parametrize("log", sorted(LOGS.glob("*.log")), ids=lambda log: getattr(log, "stem", None))
def test_every_step_line_is_found_and_no_other(log):
    with Machine(gpus=0) as machine:
        _, wrong, missing = score_log(machine, log)
    assert (wrong, missing) == (0, 0)
