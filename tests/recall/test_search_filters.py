import json

import pytest

from tests.helpers import ProcessApi, call_tool, git_commit, invoke, save
from vaultmem import InvalidInputError

PAGES = {
    "work/Plan.md": ("status: Draft\nowners: [Ada, Bob]\ndone: false", "2024-03-01T12:00:00"),
    "work/old/Plan 2019.md": ("status: final\nowners: Ada\nformula: a=b", "2024-03-31T12:00:00"),
    "workshop/Plan B.md": ("status: draft", "2024-05-01T12:00:00"),
}
PLAN, OLD, OTHER = PAGES


@pytest.fixture
def plans(vault):
    for path, (properties, day) in PAGES.items():
        save(vault, path, f"---\n{properties}\n---\nThe walrus plan.\n")
        git_commit(vault, env={"GIT_AUTHOR_DATE": day, "GIT_COMMITTER_DATE": day})
    return vault


def paths(result):
    return sorted(hit.path for hit in result.results)


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"folder": "work"}, [PLAN, OLD]),
        ({"folder": "./Work\\old/"}, [OLD]),
        ({"folder": "w%"}, []),
        ({"where": ["status=draft"]}, [PLAN, OTHER]),
        ({"where": ["owners=ada", "status = final"]}, [OLD]),
        ({"where": {"done": False}}, [PLAN]),
        ({"where": "formula=a=b"}, [OLD]),
        ({"since": "2024-03-31", "until": "2024-12-31"}, [OLD, OTHER]),
        ({"until": "2024-03-31"}, [PLAN, OLD]),
    ],
)
def test_each_filter_with_and_without_a_query(plans, filters, expected):
    assert paths(plans.search("walrus", **filters)) == paths(plans.search(**filters)) == expected


def test_a_filter_applies_before_the_limit(plans):
    for number in range(60):
        save(plans, f"Walrus {number}.md", "Walrus, walrus.")
    assert paths(plans.search("walrus", limit=1, where=["status=final"])) == [OLD]


def test_the_command_and_the_tool(plans):
    options = ["--folder", "work", "--where", "status=draft", "--since", "2024-01-01", "--until", "yesterday"]
    assert [hit["path"] for hit in json.loads(invoke("search", "walrus", *options, "--json").stdout)["results"]] == [
        PLAN
    ]
    told = call_tool(ProcessApi(plans), "search", query="walrus", folder="work", where=["status=draft"])
    assert [path for path in PAGES if path in told] == [PLAN]


@pytest.mark.parametrize(
    ("filters", "cause"),
    [
        ({"where": ["status"]}, "KEY=VALUE"),
        ({"where": ["status=Archived"]}, "never searched"),
        ({"since": "last spring"}, "a date such as"),
        ({"since": "2024-05-01", "until": "2024-01-01"}, "Swap"),
    ],
)
def test_a_bad_filter(vault, filters, cause):
    with pytest.raises(InvalidInputError, match=cause):
        vault.search("walrus", **filters)
