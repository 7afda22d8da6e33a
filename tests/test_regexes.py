import re

from tests.helpers import ROOT


def test_no_pattern_has_a_possessive_group():
    """Python 3.11.2, Debian 12's own, matches one wrongly. An atomic group does the same and works."""
    sources = {path: path.read_text(encoding="utf-8") for path in (ROOT / "vaultmem").rglob("*.py")}
    assert len(sources) > 100
    assert [path for path, text in sources.items() if re.search(r"(?<!\\)\)(?:[*+?]|\{+[\d,]+\}+)\+", text)] == []
