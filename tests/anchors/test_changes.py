"""What counts as a change, as a move, and as neither."""

import pytest

from tests.anchors.project import FILES, MOUNTS, TIMEOUT, change, found, move
from tests.helpers import git, git_commit, save, text

CLIENT = "shop/client.py"
FACTS = {
    "value": (TIMEOUT, CLIENT, "= 5.0", "= 30.0", f"`5` is no longer in {CLIENT}"),
    "no file named": ("DEFAULT_TIMEOUT is five seconds", CLIENT, "= 5.0", "= 30.0", f"`five` is no longer in {CLIENT}"),
    "other unit": (
        "DEFAULT_TIMEOUT gives up after 5000 ms",
        CLIENT,
        "= 5.0",
        "= 9.0",
        f"the value of `DEFAULT_TIMEOUT` has changed in {CLIENT}",
    ),
    "parameter": (
        "`Client` takes `proxies`",
        CLIENT,
        "proxies=None, follow_redirects=False):\n        self.mounts = build_mounts(proxies)",
        "follow_redirects=False):",
        f"`proxies` is no longer in `Client` in {CLIENT}",
    ),
    "default": (
        "`Client` has follow_redirects=False",
        CLIENT,
        "redirects=False",
        "redirects=True",
        f"`False` is no longer in {CLIENT}",
    ),
    "list": (
        "SCHEMES has only http and https",
        CLIENT,
        '"https")',
        '"https", "ftp")',
        f"the list at `SCHEMES` has changed in {CLIENT}",
    ),
    "flag": (
        "pass --dry-run to charge nobody",
        "shop/cli.py",
        '@click.option("--dry-run", is_flag=True, help="Print the orders and charge nobody.")\n',
        "",
        "`--dry-run` is no longer in shop/cli.py",
    ),
    "version": ("we need stripe 7.1 or later", "pyproject.toml", "7.1", "9.0", "`7.1` is no longer in pyproject.toml"),
    "package": (
        "payments go through stripe",
        "pyproject.toml",
        "stripe>=7.1",
        "adyen>=2",
        "`stripe` is no longer in pyproject.toml",
    ),
    "typescript": (
        "`Cart.add` throws CartFullError at 50 items",
        "web/cart.ts",
        "50",
        "80",
        "`50` is no longer in web/cart.ts",
    ),
    "go": ("MaxRetries is 3 for a card", "pay/retry.go", "= 3", "= 6", "`3` is no longer in pay/retry.go"),
}


@pytest.mark.parametrize(("fact", "path", "old", "new", "note"), FACTS.values(), ids=FACTS)
def test_a_change_is_named_in_one_line(memory, code, fact, path, old, new, note):
    memory.remember("Shop", fact)
    assert found(memory) == ("unchanged", None, "")
    change(code, path, old, new)
    assert found(memory) == ("changed", None, note)


def test_formatting_comments_line_ends_and_other_code_change_nothing(memory, code):
    for fact, *_ in FACTS.values():
        memory.remember("Shop", fact)
    typed = "(\n        self,\n        proxies: dict | None = None,\n        follow_redirects: bool = False,\n    )"
    change(code, CLIENT, "(self, proxies=None, follow_redirects=False)", typed)
    change(code, CLIENT, '("http", "https")', "(\n    'http',\n    'https',\n)  # no ftp")
    change(code, CLIENT, "def check_scheme", "def unrelated():\n    return 30\n\n\ndef check_scheme")
    change(code, "web/cart.ts", "add(item: Item, quantity = 1)", "add (\n    item: Item,\n    quantity = 1\n  )")
    change(code, "pyproject.toml", '"click"', '"click>=8.2"')
    for path in FILES:
        save(code, path, b"\xef\xbb\xbf" + (code / path).read_bytes().replace(b"\n", b"\r\n"))
    assert [one.state for one in memory.check().memories] == ["unchanged"] * len(FACTS)


def test_a_comment_or_a_changelog_keeps_no_name_alive(memory, code):
    memory.remember("Shop", "use DEFAULT_TIMEOUT for every call")
    change(code, CLIENT, "DEFAULT_TIMEOUT = 5.0", "# DEFAULT_TIMEOUT = 5.0 is gone")
    assert found(memory) == ("changed", None, f"`DEFAULT_TIMEOUT` is no longer in {CLIENT}")


@pytest.mark.parametrize("fact", ["Dana prefers small pull requests", "we ship on iOS and macOS from src/none.py"])
def test_a_fact_that_cites_no_code_gets_no_stamp(memory, fact):
    assert "vaultmem-code" not in text(memory, memory.remember("Team", fact).path)
    assert memory.check().memories == []


def mounts_function():
    return "def build_mounts" + FILES[CLIENT].partition("def build_mounts")[2].partition("def check_scheme")[0]


@pytest.mark.parametrize("name", ["build_mounts", "_build_mounts", "build_proxy_mounts"])
def test_a_definition_is_followed_to_another_file(memory, code, name):
    memory.remember("Shop", MOUNTS)
    change(code, CLIENT, mounts_function(), "")
    change(code, CLIENT, "build_mounts", name)
    change(code, CLIENT, "DEFAULT_TIMEOUT", f"from shop.mounts import {name}\n\nDEFAULT_TIMEOUT")
    save(code, "shop/mounts.py", mounts_function().replace("build_mounts", name))
    assert found(memory) == ("moved", f"shop/mounts.py#{name}", f"moved to shop/mounts.py#{name}")


def test_a_move_is_no_news_to_a_fact_that_names_no_file(memory, code):
    memory.remember("Shop", "build_mounts makes pooled connections")
    move(code, CLIENT, "shop/net/http.py")
    assert found(memory) == ("unchanged", "shop/net/http.py#build_mounts", "")


def test_code_that_moved_and_changed_has_changed(memory, code):
    memory.remember("Shop", TIMEOUT)
    move(code, CLIENT, "shop/http.py")
    change(code, "shop/http.py", "5.0", "30.0")
    assert found(memory) == ("changed", "shop/http.py#DEFAULT_TIMEOUT", "`5` is no longer in shop/http.py")


@pytest.mark.parametrize(
    ("fact", "old", "new", "now"),
    [
        ("set the processes with --workers", "--workers", "--processes", "shop/cli.py#--processes"),
        ("`main` in cli.py takes `dry_run`", "dry_run", "is_dry_run", "shop/cli.py#is_dry_run"),
    ],
)
def test_a_flag_or_a_parameter_is_followed_to_its_new_name(memory, code, fact, old, new, now):
    memory.remember("Shop", fact)
    change(code, "shop/cli.py", old, new)
    assert found(memory)[:2] == ("moved", now)


def test_a_file_is_followed_under_any_name_or_is_said_to_be_gone(memory, code):
    memory.remember("Shop", "ask Dana before touching shop/cli.py")
    move(code, "shop/cli.py", "tools/billing_command.py")
    assert found(memory)[:2] == ("moved", "tools/billing_command.py")
    git(code, "rm", "-f", "tools/billing_command.py")
    assert found(memory) == ("changed", None, "shop/cli.py no longer exists")


def test_it_takes_the_nearest_package_and_does_not_guess_between_equals(memory, code):
    memory.remember("Shop", MOUNTS)
    change(code, CLIENT, mounts_function(), "")
    change(code, CLIENT, "build_mounts(proxies)", "proxies")
    for package in ("blog", "wiki"):
        save(code, f"{package}/mounts.py", mounts_function())
    git_commit(code)
    assert found(memory) == ("changed", None, f"`build_mounts` is no longer in {CLIENT}")
    save(code, "shop/mounts.py", mounts_function())
    assert found(memory)[:2] == ("moved", "shop/mounts.py#build_mounts")
