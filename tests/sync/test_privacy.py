"""Whatever git would filter, ignore or skip is never committed in the clear."""

import shutil
import subprocess

import pytest

from tests.helpers import ProcessApi, assert_clean, git, git_commit, save, slow, store_of, text
from vaultmem import InvalidInputError, SyncError, Vault
from vaultmem.git import rules
from vaultmem.git.attributes import Attributes
from vaultmem.git.ignoring import Ignore

PRIVATE = "private words"
LINES = "- one\n- two\n- three\n- four\n"


def everything_in(repository):
    return git(repository, "cat-file", "--batch-all-objects", "--batch")


@pytest.fixture
def rot13(home):
    for way in ("clean", "smudge"):
        git(home, "config", "--global", f"filter.rot.{way}", "tr a-z n-za-m")


@pytest.fixture(params=["git", "no git"])
def rule_files(request, vault, monkeypatch):
    if request.param == "no git":
        monkeypatch.setattr(rules, "has_git", lambda: False)
    return lambda: rules.RuleFiles(store_of(vault).repository)


def test_filters_are_found_wherever_git_finds_them(vault, home, rule_files):
    save(home, "work.inc", "[core]\n\tattributesFile = ~/attributes\n")
    git(home, "config", "--global", "includeIf.gitdir:**/vault/.git.path", "work.inc")
    git(vault, "config", "core.ignorecase", "true")
    save(home, "attributes", "[attr]outer inner\nglobal/** filter=rot\n")
    save(vault, ".git/info/attributes", "own.md filter=rot\n")
    save(vault, "sub/.gitattributes", "/here.md filter=rot\r\n")
    lines = ['\ufeff"My Diary/**" filter=rot', '"caf\\303\\251.md" filter=rot', "[attr]inner filter=rot"]
    lines += ["macro/** outer", "macro/open.md !filter", "CASE/** filter=rot", "*.[0-9].md filter=rot"]
    save(vault, ".gitattributes", "\n".join([*lines, "wide.md working-tree-encoding=UTF-16"]))
    filtered = ["My Diary/a.md", "café.md", "macro/a.md", "global/a.md", "own.md", "sub/here.md", "case/a.md"]
    filtered += [":a.1.md", "wide.md"]
    plain = ["macro/open.md", "sub/deeper/here.md", "here.md", "a.x.md", "My Diary.md"]
    store_of(vault).worktree.reload_rules()
    assert list(Attributes(rule_files()).filters(filtered + plain)) == filtered


def test_ignore_rules_are_found_wherever_git_finds_them(vault, home, rule_files):
    save(home, ".config/git/config", '[includeIf "gitdir:**/vault/.git"]\n\tpath = ~/work.inc\n')
    save(home, "work.inc", "[core]\n\texcludesfile = ~/ignored\n")
    save(home, "ignored", "global/\nwanted.md\n")
    git(vault, "config", "core.ignorecase", "true")
    save(
        vault, ".gitignore", "\ufefffirst.md\r\nPRIVATE/\n!wanted.md\nsome/*\n!some/open.md\n\\#hash.md\na/**/z.md  \n"
    )
    save(vault, "sub/.gitignore", "*\n!open.md\n")
    ignored = {"global/a.md", "first.md", "x/private/a.md", "some/a.md", "#hash.md", "a/z.md", "sub/:a.md"}
    plain = {"wanted.md", "some/open.md", "sub/open.md", "private.md", "b/z.md"}
    store_of(vault).worktree.reload_rules()
    assert Ignore(rule_files()).matching(ignored | plain) == ignored


def test_the_default_files_and_the_environment_count(vault, home, monkeypatch):
    save(home, ".config/git/attributes", "a/** filter=rot\n")
    save(home, "ignored", "b/\n")
    for name, value in {"COUNT": "1", "KEY_0": "core.excludesFile", "VALUE_0": str(home / "ignored")}.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    for page, cause in (("a/P", "through rot"), ("b/P", "ignore")):
        with pytest.raises(InvalidInputError, match=cause):
            vault.write(page, PRIVATE, "Add")


def test_a_write_that_no_rule_could_match_starts_no_process(vault, monkeypatch):
    save(vault, ".gitattributes", "*.png filter=lfs -text\n")
    save(vault, ".gitignore", "private/\n*.py[cod]\nbuild\n")
    monkeypatch.setattr(subprocess, "Popen", lambda command, **_: pytest.fail(f"started {command}"))
    vault.write("Build notes", "x", "Add")
    assert vault.edit("Build notes", "x", append="y").commit


@pytest.mark.parametrize("how", ["filter", slow("skip-worktree"), "assume-unchanged", "rm --cached"])
def test_no_route_commits_a_private_page(laptops, bare, rot13, how):
    [a] = laptops({"entities/Diary.md": "---\ntype: entity\n---\n[[Home]]\n"}, count=1)
    path, earlier = "entities/Diary.md", a.edit("Diary", "x", append=LINES).commit
    a.sync()
    if how == "filter":
        save(a, ".gitattributes", "Diary.md filter=rot\n")
    elif how == "rm --cached":
        save(a, ".gitignore", "Diary.md\n")
        git(a, "rm", "--cached", path)
    else:
        git(a, "update-index", f"--{how}", path)
    save(a, path, mine := f"{text(a, path)}\n# More\n\n{PRIVATE}\n")
    for attempt in (
        lambda: a.edit(path, "x", append="- more"),
        lambda: a.write(path, f"{mine}more\n", "x", a.read(path).rev),
        lambda: a.move(path, "Open"),
        lambda: a.undo(earlier),
    ):
        with pytest.raises(InvalidInputError, match="cannot be committed"):
            attempt()
    if how != "rm --cached":  # an ignored page is no entity, so the fact gets a page of its own
        with pytest.raises(InvalidInputError, match="cannot be committed"):
            ProcessApi(a).remember("Diary", "It is blue.")
    a.move("Home", "Start")
    assert a.sync().held == a.status().held == [path]
    assert text(a, path) == mine
    assert PRIVATE not in everything_in(a)


def test_nothing_is_moved_imported_or_adopted_into_a_private_place(tmp_path, keep_open):
    save(tmp_path, "notes/.gitattributes", '"My Diary/**" filter=rot\n')
    save(tmp_path, "notes/.gitignore", "private/\n")
    for path in ("notes/My Diary/A.md", "notes/private/B.md", "wiki/My Diary/C.md", "wiki/private/D.md"):
        save(tmp_path, path, PRIVATE)
    save(tmp_path, "notes/Open.md", "x")
    save(tmp_path, "wiki/Other.md", "y")
    vault = keep_open(Vault.init(tmp_path / "notes"))
    for folder in ("My Diary/", "private/"):
        with pytest.raises(InvalidInputError, match="cannot be committed"):
            vault.move("Open", folder)
    assert ProcessApi(vault).import_from(str(tmp_path / "wiki")).files == ["Other.md"]
    assert PRIVATE not in everything_in(vault)


@pytest.mark.parametrize("how", ["--skip-worktree", slow("--assume-unchanged"), "rm --cached"])
def test_an_incoming_edit_neither_overwrites_nor_publishes_private_text(laptops, bare, how):
    a, b = laptops({"P.md": LINES})
    save(b, ".git/info/exclude", "P.md\n" if how == "rm --cached" else "")
    git(b, *(how.split() if how == "rm --cached" else ["update-index", how]), "P.md")
    save(b, "P.md", f"{LINES}- {PRIVATE}\n")
    a.edit("P", "x", old="one", new="one, revised")
    a.sync()
    assert b.sync().held == b.sync().held == ["P.md"]
    assert PRIVATE not in b.diff().diff
    a.move("P", "Q")
    a.sync()
    assert b.sync().held == b.sync().held == []
    assert text(b, "P.md") == f"{LINES.replace('one', 'one, revised')}- {PRIVATE}\n"
    assert PRIVATE not in everything_in(b)


def test_a_private_setting_is_not_settled_by_a_merge(laptops):
    path = ".obsidian/app.json"
    a, b = laptops({path: '{"one": "m", "two": "m"}'})
    git(b, "update-index", "--skip-worktree", path)
    save(b, path, mine := '{"one": "a", "two": "z"}')
    save(a, path, '{"one": "z", "two": "a"}')
    a.sync()
    result = b.sync()
    assert "cannot be merged" in result.notes[0]
    assert result.pushed == 0
    assert text(b, path) == mine


def test_a_marked_file_without_edits_is_updated_and_keeps_its_mark(laptops):
    a, b = laptops({"P.md": LINES, "Q.md": LINES})
    git(b, "update-index", "--skip-worktree", "P.md")
    git(b, "update-index", "--assume-unchanged", "Q.md")
    for page in "PQ":
        a.edit(page, "x", append="- five")
    a.sync()
    assert b.sync().held == []
    assert text(b, "P.md") == text(b, "Q.md") == f"{LINES}- five\n"
    assert git(b, "ls-files", "-v", "P.md", "Q.md") == "S P.md\nh Q.md"


def test_rules_that_arrive_in_the_same_sync_count(laptops, rot13):
    a, b = laptops({"Diary.md": LINES, "secret/Old.md": LINES})
    save(a, ".gitignore", "private/\nDiary.md\n")
    save(a, ".gitattributes", "secret/** filter=rot\n")
    git(a, "rm", "--cached", "Diary.md")
    save(a, "secret/Old.md", LINES.replace("one", "one, revised"))
    git_commit(a)
    a.sync()
    for path in ("private/New.md", "secret/New.md", "secret/Old.md", "Diary.md"):
        save(b, path, f"{LINES}- {PRIVATE}\n")
    save(b, "Open.md", "x")
    result = b.sync()
    assert result.held == ["secret/New.md", "secret/Old.md"]
    assert result.pushed
    assert PRIVATE in text(b, "Diary.md")
    assert text(b, "secret/Old.md") == f"{LINES.replace('one', 'one, revised')}- {PRIVATE}\n"
    assert PRIVATE not in everything_in(b)


@pytest.mark.parametrize("rule", [(".gitattributes", "secret/** filter=rot\n"), (".gitignore", "secret/\n")])
def test_a_page_committed_before_its_rule_arrived_is_not_pushed(laptops, bare, rot13, rule):
    a, b = laptops()
    b.write("secret/P", PRIVATE, "Add")
    b.edit("secret/P", "x", append="more")
    b.write("Open", "x", "Add")
    save(a, *rule)
    a.sync()
    with pytest.raises(SyncError, match=r"secret/P\.md.*--scrub"):
        b.sync()
    b.sync(scrub=True)
    assert PRIVATE in text(b, "secret/P.md")
    assert "Open.md" in git(bare, "ls-tree", "main")
    assert PRIVATE not in everything_in(bare)


def test_a_rule_that_the_remote_drops_publishes_nothing(laptops):
    start = {".gitignore": "private/\n", ".gitattributes": "secret/** filter=rot\n", "old/.gitignore": "My*\n"}
    a, b = laptops(start)
    for path in ("private/P.md", "secret/P.md", "old/My [1].md"):
        save(b, path, PRIVATE)
    save(b, "own/.gitignore", "*\n")
    save(b, "own/P.md", PRIVATE)
    save(a, ".gitignore", "*.log\n")
    (a.path / ".gitattributes").unlink()
    (a.path / "old").rename(a.path / "new")
    a.sync()
    assert "old/My [1].md, private, secret/P.md, which" in b.sync().notes[0]
    assert b.sync().notes == []
    assert PRIVATE not in everything_in(b)


def test_a_tracked_page_that_matches_an_ignore_rule_still_syncs(laptops, bare):
    [a] = laptops(count=1)
    a.write("notes/P", "one", "Add")
    save(a, ".gitignore", "notes/\n")
    a.sync()
    a.edit("P", "x", append="two")
    save(a, "notes/P.md", "three")
    assert a.sync().held == []
    assert git(bare, "show", "main:notes/P.md") == "three"


def test_a_filtered_page_arrives_through_gits_filter(laptops, bare, rot13, tmp_path, keep_open):
    a, b = laptops()
    save(a, ".gitattributes", "secret/** filter=rot\n")
    for version in ("first", "second"):
        save(a, "secret/P.md", f"{version} {PRIVATE}\n")
        git_commit(a)
        a.sync()
        b.write(version, "so that the branches diverge", "Add")
        assert b.sync().held == []
        assert text(b, "secret/P.md") == f"{version} {PRIVATE}\n"
        assert_clean(b)
    assert text(keep_open(Vault.clone(bare, tmp_path / "new")), "secret/P.md") == f"second {PRIVATE}\n"
    assert PRIVATE not in everything_in(bare)


@pytest.mark.e2e
def test_a_filtered_config_is_not_taken_for_a_malformed_one(laptops, home):
    for way, command in (("clean", "base64"), ("smudge", "base64 -d")):
        git(home, "config", "--global", f"filter.hide.{way}", command)
    a, b = laptops()
    save(a, ".gitattributes", "*.toml filter=hide\n")
    git(a, "add", "--renormalize", ".")
    git_commit(a)
    git(a, "push")
    with pytest.raises(SyncError, match="passed through hide"):
        b.sync()
    save(a, ".gitattributes", "*.toml filter=hide\n.vaultmem/** !filter\n")
    git(a, "add", "--renormalize", ".")
    git_commit(a)
    git(a, "push")
    assert b.sync().pulled == 2


@pytest.mark.e2e
def test_a_filter_that_fails_is_named_and_tried_again(laptops, home, rot13):
    a, b = laptops()
    save(a, ".gitattributes", "P.md filter=rot\n")
    save(a, "P.md", PRIVATE)
    git_commit(a)
    a.sync()
    git(b, "config", "filter.rot.smudge", "false")
    git(b, "config", "filter.rot.required", "true")
    assert "filter failed on P.md" in b.sync().notes[0]
    git(b, "config", "--remove-section", "filter.rot")
    assert b.sync().notes == []
    assert text(b, "P.md") == PRIVATE


@pytest.mark.e2e
@pytest.mark.skipif(not shutil.which("git-lfs"), reason="git-lfs is not installed")
def test_lfs_files_arrive_and_pointers_are_named(laptops, bare, home, tmp_path, keep_open):
    [a] = laptops(count=1)
    a.remote(bare.as_uri())
    git(a, "lfs", "install", "--local")
    git(a, "lfs", "track", "*.png")
    save(a, "my pic.png", "first")
    git_commit(a)
    a.sync()
    b = keep_open(Vault.clone(bare.as_uri(), tmp_path / "b"))
    assert "git lfs install" in b.doctor().problems[0].message
    git(home, "lfs", "install", "--skip-repo")
    b.sync()
    assert text(b, "my pic.png") == "first"
    save(a, "my pic.png", "second")
    git_commit(a)
    a.sync()
    b.write("P", "x", "Add")
    assert b.sync().notes == []
    c = keep_open(Vault.clone(bare.as_uri(), tmp_path / "c"))
    assert text(b, "my pic.png") == text(c, "my pic.png") == "second"
    assert b.doctor().problems == []
    assert_clean(b, c)


@pytest.mark.e2e
@pytest.mark.skipif(not shutil.which("git-crypt"), reason="git-crypt is not installed")
def test_git_crypt_pages_arrive_locked_or_unlocked(laptops, bare, tmp_path):
    a, b = laptops()

    def publish(content):
        save(a, "secret/P.md", content)
        git_commit(a)
        a.sync()

    git(a, "crypt", "init")
    git(a, "crypt", "export-key", tmp_path / "key")
    save(a, ".gitattributes", "secret/** filter=git-crypt diff=git-crypt\n")
    publish(f"- {PRIVATE}\n")
    b.write("Open", "x", "Add")
    assert "git-crypt unlock" in b.sync().notes[0]
    git(b, "crypt", "unlock", tmp_path / "key")
    publish(f"- {PRIVATE}\n{LINES}")
    assert b.sync().notes == []
    assert_clean(b)
    save(b, "secret/P.md", text(b, "secret/P.md") + "- from b\n")
    publish(f"- from a\n- {PRIVATE}\n{LINES}")
    assert b.sync().held == ["secret/P.md"]
    assert text(b, "secret/P.md") == f"- from a\n- {PRIVATE}\n{LINES}- from b\n"
    assert PRIVATE not in everything_in(bare)


def test_a_filtered_page_that_both_sides_changed_is_kept_twice(laptops, rot13):
    a, b = laptops()
    save(a, ".gitattributes", "P.md filter=rot\n")
    for vault, content in ((a, LINES), (a, f"{LINES}- ash\n"), (b, f"{LINES}- elm\n")):
        save(vault, "P.md", content)
        git_commit(vault)
        result = vault.sync()
        if content == LINES:
            b.sync()
    assert len(result.conflicts) == 1
    command = next(note for note in result.notes if "cat-file" in note).split("`")[1]
    versions = {text(b, "P.md").strip(), git(b, *command.split()[1:]).strip()}
    assert versions == {f"{LINES}- ash", f"{LINES}- elm"}


@pytest.mark.parametrize(("file", "rule"), [(".gitattributes", "secret/n* filter=rot"), (".gitignore", "secret/")])
def test_a_new_page_does_not_follow_its_folder_into_a_private_place(laptops, bare, rot13, file, rule):
    a, b = laptops({"work/P.md": LINES})
    (a.path / "work").rename(a.path / "secret")
    a.sync()
    save(a, file, rule)
    a.sync()
    b.write("work/new.md", "Written in the clear.", "Add")
    assert any("stays" in note for note in b.sync().notes)
    assert git(bare, "ls-tree", "-r", "--name-only", "main", "secret", "work").split() == ["secret/P.md", "work/new.md"]
