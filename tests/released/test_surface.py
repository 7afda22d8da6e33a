"""Programs written against a release keep working. Lines are added to surface.txt at a release, and never removed."""

from tests.released import stored, surface


def test_everything_released_is_still_there_and_asks_for_no_more(home, monkeypatch):
    monkeypatch.setenv("VAULTMEM_HOME", str(home / "own"))
    released, current = surface.released(), surface.current(stored.unpack(stored.ARCHIVES[0], home))
    assert len(released) > 1000
    assert sorted(line for line in released - current if ": requires " not in line) == []
    demands = (line for line in current - released if ": requires " in line)
    assert sorted(line for line in demands if line.partition(":")[0] in released) == []
