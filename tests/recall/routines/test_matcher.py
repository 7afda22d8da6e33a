import pytest

from tests.helpers import slow
from tests.recall.routines.labelled import score


@pytest.mark.parametrize("name", ["held_out", slow("tuning"), slow("tuning_2")])
def test_false_fires_and_missed_triggers(name):
    false, missed, silent, triggers = score(name)
    assert silent + triggers >= 200
    assert len(false) <= 0.01 * silent, false
    assert len(missed) <= 0.1 * triggers, missed
