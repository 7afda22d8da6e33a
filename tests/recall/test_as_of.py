"""`recall` and `read` on the vault as it was."""

import pytest

from tests.helpers import TOKEN, ProcessApi, call_tool, files, git, git_commit, save, store_of
from vaultmem import NotFoundError, Vault
from vaultmem.settings import config


def on(vault, day, pages):
    for path, text in pages.items():
        save(vault, path, text) if text else (vault.path / path).unlink()
    git_commit(vault, env={"GIT_AUTHOR_DATE": f"{day}T12:00:00"})


def texts(vault, query, as_of):
    return sorted(passage.text for passage in vault.recall(query, as_of=as_of).passages)


@pytest.fixture
def past(vault):
    on(vault, "2024-01-10", {"Client.md": "The timeout is 5 s.", "Proxy.md": "The proxy timeout is 9 s."})
    on(vault, "2024-03-10", {"Mail.md": "The mail timeout is 60 s."})
    on(vault, "2024-06-10", {"Client.md": "The timeout is 30 s.", "Proxy.md": None})
    on(vault, "2024-09-10", {"Mail.md": None, "post/Mailer.md": "The mail timeout is 60 s."})
    save(vault, "Client.md", "The timeout is 45 s.")
    save(vault, "Draft.md", "A draft timeout.")
    return vault


def test_recall_answers_from_pages_since_changed_deleted_or_moved_and_writes_nothing(past):
    before = files(past)
    for _ in range(2):
        assert texts(past, "timeout", "2024-01-10") == ["The proxy timeout is 9 s.", "The timeout is 5 s."]
        assert texts(past, "timeout", "2024-06-10T11:00") == [
            "The mail timeout is 60 s.",
            "The proxy timeout is 9 s.",
            "The timeout is 5 s.",
        ]
        assert texts(past, "timeout", "2024-07-01") == ["The mail timeout is 60 s.", "The timeout is 30 s."]
        assert [(one.path, one.date) for one in past.recall("mail", as_of="2024-12-01").passages] == [
            ("post/Mailer.md", "2024-09-10")
        ]
    assert "The timeout is 45 s." in texts(past, "timeout", "today")
    assert files(past) == before
    assert len(list((store_of(past).index.folder / "past").iterdir())) == 3


def test_before_the_history_it_says_so(past):
    assert call_tool(ProcessApi(past), "recall", query="timeout", as_of="2020-01-01") == (
        "Nothing found.\n\nThe vault's history begins later, on 2024-01-10."
    )


def test_a_commit_that_arrives_later_counts_for_its_own_day(past, keep_open):
    assert texts(past, "gateway", "2024-02-01") == []
    git(past, "stash", "-u")
    on(past, "2024-01-20", {"Gateway.md": "The gateway is new."})
    assert texts(keep_open(Vault(past.path)), "gateway", "2024-02-01") == ["The gateway is new."]


def test_a_fact_and_a_decision_are_in_force_as_they_were_then(vault):
    freeze = "## Facts\n- is in a freeze\n  - until 2024-03-31\n"
    on(vault, "2024-01-10", {"Release.md": freeze, "Riak.md": "The freeze does not stop Riak."})
    on(vault, "2024-02-10", {"Release.md": f"{freeze}- is weekly\n"})
    on(vault, "2024-06-10", {"Riak.md": "---\nstatus: superseded\n---\nThe freeze does not stop Riak."})
    assert ["".join(texts(vault, "freeze", day)).count("freeze") for day in ("2024-03-31", "2024-04-01", None)] == [
        2,
        1,
        0,
    ]
    assert vault.recall("release freeze", as_of="2024-03-01").passages[0].date == "2024-01-10"


def test_the_past_shows_no_credential_and_nothing_that_is_private_now(vault):
    pages = {"Keys.md": f"The deploy token is {TOKEN}", "Pay.md": "My deploy bonus.", "Gone.md": "A deploy secret."}
    on(vault, "2024-01-10", pages | {"drafts/Old.md": "A deploy draft."})
    assert len(texts(vault, "deploy", "2024-02-01")) == 4
    git(vault, "rm", "-q", "--cached", "Pay.md")
    on(vault, "2024-06-10", {".gitignore": "Pay.md\nGone.md\n", "Gone.md": None, "Keys.md": "None."})
    assert len(texts(vault, "deploy", "2024-02-01")) == 2
    save(vault, config.VAULT_CONFIG, 'format = 1\nignore = ["drafts/**"]\n')
    (found,) = texts(vault, "deploy", "2024-02-01")
    assert found.startswith("The deploy token") and TOKEN not in found
    with pytest.raises(NotFoundError, match="Git now ignores"):
        vault.read("Gone", as_of="2024-02-01")


def test_read_gives_the_page_of_that_day_under_either_name_or_says_why_not(past):
    assert past.read("Client", as_of="2024-06-09").content == "The timeout is 5 s."
    assert call_tool(ProcessApi(past), "read", page="Proxy", as_of="2024-02-01").endswith("9 s.")
    assert {past.read(name, as_of="2024-04-01").content for name in ("Mail", "Mailer")} == {"The mail timeout is 60 s."}
    for page, day, why in (
        ("Proxy", "2024-07-01", "deleted or moved on 2024-06-10"),
        ("Mailer", "2024-02-01", "first committed on 2024-03-10"),
        ("Draft", "2024-02-01", "not committed"),
    ):
        with pytest.raises(NotFoundError, match=f"did not exist as of {day}: it .*{why}"):
            past.read(page, as_of=day)


def test_a_page_that_was_merged_is_read_under_its_old_name(past):
    past.merge("Client", "Mailer")
    assert past.read("Client", as_of="2024-06-09").content == "The timeout is 5 s."


def test_a_damaged_copy_is_built_again(past):
    expected = texts(past, "timeout", "2024-02-01")
    for pattern in ("*/text-*/passages/meta.json", "*/catalog.sqlite*"):
        past.close()
        for file in (store_of(past).index.folder / "past").glob(pattern):
            file.write_bytes(b"damaged" * 100)
        assert texts(past, "timeout", "2024-02-01") == expected
