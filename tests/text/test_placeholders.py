import pytest

from vaultmem.text import placeholders

STEPS = [f"- Step {number} of the restore\n" for number in range(12)]
PAGE = "".join(STEPS)
NOTES = """\
[... the rest is unchanged ...]
[rest of file]
Everything else stays as it is.
The remaining sections about retries and alerts are unchanged.
*Section B content remains the same as before*
(retry policy unchanged)
[Retry details as in the previous version]
{{existing_content}}
[残りは同じ]
[Rest of the document remains the same]
[Previous content]
[Keep existing sections on backups and alerts]
[40 more lines]
[...]
...
- …
| ... | ... |
(unchanged)
(same as before)
(remaining steps omitted for brevity)
(The other backup steps are unchanged.)
*(rest of page unchanged)*
_Remaining content as before_
**[Sections 3-7 unchanged]**
<!-- existing content -->
<!-- steps 5 to 9 stay as they were -->
<!-- rest of the restore procedure -->
%% no changes below %%
// ... existing code ...
# ... rest of the config ...
# rest of the script unchanged
/* unchanged */
{existing content here}
<snip>
... (truncated)
... and so on
... remaining steps ...
The rest of the document remains unchanged.
Everything else stays the same.
> All other sections are unchanged
Content continues as before...
## Backups (unchanged)
- Step 3 of the restore [... rest unchanged]
- Step 3 of the restore ... (rest as before)
- Step 3 of the restore <!-- remaining backup steps unchanged -->
（其余内容保持不变）
……以下省略……
[Rest unverändert]
""".splitlines()
HONEST = """\
Never write "the rest is unchanged" in place of text.
Models write `// ... existing code ...` when they are lazy.
`[... the rest is unchanged ...]`
The rest of the cluster is unchanged.
The port is 80 (unchanged).
Status: unchanged
## Remaining steps
## Unchanged
- [ ] Move the remaining hosts
[[Rest of the team]]
[The rest is unchanged](https://example.com/song)
<!-- markdownlint-disable -->
(See the other runbook.)
We waited for more...
> [!note] Existing users keep the same plan
<details>
---
""".splitlines()


@pytest.mark.parametrize("note", NOTES)
def test_a_placeholder_is_found_at_the_start_the_middle_and_the_end(note):
    for kept in ([f"{note}\n", *STEPS[4:]], [*STEPS[:3], f"{note}\n", *STEPS[6:]], [*STEPS[:8], note]):
        found = placeholders.find(PAGE, "".join(kept))
        assert found
        assert found in note


@pytest.mark.parametrize("line", HONEST)
def test_ordinary_text_may_replace_text(line):
    assert placeholders.find(PAGE, "".join([*STEPS[:6], line])) is None


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (PAGE, f"{PAGE}[rest unchanged]\n"),
        (PAGE, PAGE.replace("11 of the", "11 of a") + "```\n// ... existing code ...\n```\n"),
        (f"[rest unchanged]\n{PAGE}", "[rest unchanged]\n" + STEPS[0]),
        (PAGE, "".join([*STEPS[6:], "...\n", *STEPS[:6]])),
    ],
    ids=["nothing goes", "a word is corrected", "it was there", "lines move"],
)
def test_a_placeholder_passes_unless_it_is_new_and_text_goes(before, after):
    assert placeholders.find(before, after) is None


def test_a_placeholder_is_found_in_a_page_that_grows():
    after = "".join([*STEPS[:3], "[unchanged]\n", *STEPS[4:], "A new paragraph. " * 50])
    assert placeholders.find(PAGE, after) == "[unchanged]"
