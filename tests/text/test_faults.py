import pytest

from vaultmem.text.faults import faults_of
from vaultmem.text.model import Page


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("---\ntags:\n\t- ops\n---\n", 3, "tab"),
        ("---\nstatus: “archived”\n---\n", 2, "curly quotes"),
        ("---\ntags: [‘a’, ‘b’]\n---\n", 2, "curly quotes"),
        ("---\ntitle: “Fix: bug”\n---\n", 2, "curly quotes"),
        ("---\nstatus:archived\n---\n", 2, "space is missing"),
        ("---\ntype: topic\nstatus:archived\n---\n", 3, "space is missing"),
        ("---\nstatus:archived\n\n\ntype: topic\n---\n", 2, "space is missing"),
        ("---\nstatus：archived\n---\n", 2, "full-width colon"),
        ("---\ntype: topic\nstatus： archived\ntags: [a]\n---\n", 3, "full-width colon"),
        ("---\nstatus:\xa0archived\n---\n", 2, "no-break"),
        ("---\nstatus = archived\n---\n", 2, "equals sign"),
        ("<!-- lint off -->\n---\nstatus: archived\n---\n", 2, "before the block"),
        ("# Title\n\n---\nstatus: archived\n---\n", 3, "before the block"),
        ("\u200b---\nstatus: archived\n---\n", 1, "\\u200b---"),
        (" ---\nstatus: archived\n---\n", 1, "' ---'"),
        ("----\nstatus: archived\n----\n", 1, "'----'"),
        ("—\nstatus: archived\n—\n", 1, "'—'"),
        ("+++\nstatus = 'archived'\n+++\n", 1, "'+++'"),
        ("```yaml\nstatus: archived\n```\n", 1, "fences"),
        ("status: archived\n---\nText\n", 1, "opening --- is missing"),
        ("---\nstatus: archived\n--\nText\n", 1, "never closed"),
        ("---\nstatus: archived\n--\nText\n\n---\n", 3, "closing fence"),
        ("---\ntype: topic\n---\n---\nstatus: archived\n---\n", 4, "second block"),
        ("---\nstatus: archvied\n---\n", 2, "'archvied' is unknown"),
        ("---\nstauts: archived\n---\n", 2, "not `status`"),
        ("---\nconfidence: 85\n---\n", 2, "'85' is unknown"),
        ("## Facts\n- a [confidence:: sure]\n", 2, "'sure' is unknown"),
        ("One\nT\0w\0o\0", 2, "NUL"),
    ],
)
def test_a_fault_is_named_with_its_line_and_cause(text, line, cause):
    [fault] = faults_of(Page("P.md", text))
    assert fault.line == line
    assert cause in fault.message


@pytest.mark.parametrize(
    "text",
    [
        "---\ntitle: “Quoted”\nstatus: Archived\nconfidence: 60%\nurl: http://example.com\n---\n",
        "---\nstatus: '{{status}}'\n---\n",
        "---\nSome prose.\n---\n",
        "Write this:\n\n```yaml\n---\nstatus: archived\n---\n```\n",
        "Write this:\n```\nstatus: archived\n```\n",
        "# Mail\n\n---\nTitle: Hello\nDear Ada, how are you?\n---\n",
    ],
)
def test_an_ordinary_page_has_no_fault(text):
    assert faults_of(Page("P.md", text)) == []
