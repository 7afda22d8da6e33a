"""Three machines edit, move, delete, go offline and sync, in any order."""

import shutil
import tempfile
from pathlib import Path

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule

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
            assert (fleet.lost(), fleet.returned(), fleet.stops) == (set(), set(), 0)
            assert_clean(*fleet.vaults)
        finally:
            fleet.close()
            shutil.rmtree(self.folder)


TestLaptops = Laptops.TestCase
# Each run builds real repositories, so shrinking a failure would take many minutes.
TestLaptops.settings = settings(
    max_examples=settings().max_examples // 50, stateful_step_count=30, phases=[Phase.generate]
)
