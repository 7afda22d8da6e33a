"""Three machines edit, move, delete, go offline and sync, in any order."""

import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from tests.fleet import Fleet
from tests.helpers import assert_clean, files

machines, picks = st.integers(0, 2), st.integers(0, 99)


class Laptops(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.fleet = Fleet(self.folder, machines=3, pages=3)

    @rule(machine=machines, action=st.sampled_from(Fleet.EDITS), page=picks, line=picks)
    def edit(self, machine, action, page, line):
        self.fleet.edit(machine, action, page, line)

    @rule(machine=machines, action=st.sampled_from(Fleet.EDITS), page=picks, line=picks)
    def edit_and_sync(self, machine, action, page, line):
        self.fleet.edit(machine, action, page, line)
        self.fleet.sync(machine)

    @rule(machine=machines)
    def lose_or_regain_the_network(self, machine):
        self.fleet.toggle_network(machine)

    def teardown(self):
        fleet = self.fleet
        try:
            fleet.settle()
            assert all(files(vault) == files(fleet.vaults[0]) for vault in fleet.vaults)
            assert not fleet.lost()
            assert not fleet.returned()
            assert fleet.stops == 0
            assert_clean(*fleet.vaults)
        finally:
            fleet.close()
            shutil.rmtree(self.folder)


def run_histories(count):
    # Each history builds real repositories, so shrinking a failure would take many minutes.
    options = settings(max_examples=count, stateful_step_count=30, phases=[Phase.generate])
    run_state_machine_as_test(Laptops, settings=options)


def test_smoke_two_fixed_histories_converge():
    run_histories(2)


@pytest.mark.e2e
def test_many_histories_converge():
    """Runs 50 histories of about six seconds each, or half of EXAMPLES."""
    run_histories(settings().max_examples // 2)
