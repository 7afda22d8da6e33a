"""Programs that follow a release's manual keep working. A line leaves surface.txt with a step in the changelog."""

from tests.released import stored, surface


def test_everything_released_is_still_there_and_asks_for_no_more(home, monkeypatch):
    monkeypatch.setenv("VAULTMEM_HOME", str(home / "own"))
    released, current = surface.released(), surface.current(stored.unpack(stored.NEWEST, home))
    assert len(released) > 1000
    assert sorted(line for line in released - current if ": requires " not in line) == []
    demands = (line for line in current - released if ": requires " in line)
    assert sorted(line for line in demands if line.partition(":")[0] in released) == []
