"""Among these, the Writing rows of the pitfalls that users report in tools of this kind."""

import errno
import os
import unicodedata

import pytest

from tests.helpers import TOPIC, assert_clean, files, git, save, text
from vaultmem import AmbiguousError, ConflictError, InvalidInputError, NotFoundError, StorageError, Vault, VaultError

SERVICE = f"{TOPIC}# Service\n\n- port: 8080\n- region: east\n"


@pytest.fixture
def rev(vault):
    return vault.write("Service", SERVICE, "Add the service").rev


def state(vault):
    return files(vault), git(vault, "rev-parse", "HEAD"), git(vault, "count-objects")


def test_one_write_is_one_commit_that_says_who_and_why(vault):
    result = vault.write("Service", SERVICE, "Add it\n\nAgent: forged")
    assert result.path == "topics/Service.md"
    assert git(vault, "rev-parse", f"HEAD:{result.path}").startswith(result.rev)
    shown = git(vault, "show", "--name-only", "--format=%H|%an|%s|%(trailers:key=Agent,valueonly)")
    assert shown.split() == f"{result.commit}|Test User|Add it Agent: forged|test-agent topics/Service.md".split()
    assert git(vault, "log", "-1", "--format=%(trailers:key=Machine,valueonly)")
    assert git(vault, "fsck") == ""
    assert_clean(vault)


def test_two_whole_page_writes_from_one_rev_both_stand(vault, rev):
    vault.write("Service", SERVICE.replace("8080", "9090"), "Port", rev)
    result = vault.write("Service", SERVICE.replace("east", "west"), "Region", rev)
    assert result.merged
    assert text(vault, result.path) == SERVICE.replace("8080", "9090").replace("east", "west")


def test_a_true_collision_is_refused_with_the_rev_and_the_lines(vault, rev):
    current = vault.edit("Service", "Port", old="8080", new="9090").rev
    before = state(vault)
    with pytest.raises(ConflictError, match=f"(?s){current}.*now: +- port: 9090\nyours: - port: 7070") as refusal:
        vault.edit("Service", "Port", old="8080", new="7070", base_rev=rev)
    assert refusal.value.rev == current
    assert state(vault) == before


def test_an_outside_edit_is_committed_first_as_the_persons(vault, rev):
    save(vault, "topics/Service.md", SERVICE + "- typed in Obsidian\n")
    vault.edit("Service", "Port", old="8080", new="9090")
    assert "typed in Obsidian" in text(vault, "topics/Service.md")
    assert [commit.agent for commit in vault.history("Service").commits] == ["test-agent", "", "test-agent"]
    assert "typed" in git(vault, "show", "HEAD~:topics/Service.md")
    assert_clean(vault)


def test_a_rev_that_was_never_committed_serves_as_a_base(vault, rev):
    save(vault, "topics/Service.md", SERVICE + "- draft\n")
    seen = vault.read("Service")
    save(vault, "topics/Service.md", SERVICE + "- draft, reworded\n")
    vault.write("Service", seen.content.replace("8080", "9090"), "Port", seen.rev)
    assert text(vault, "topics/Service.md") == SERVICE.replace("8080", "9090") + "- draft, reworded\n"


def test_a_save_in_the_middle_of_a_write_is_kept(vault, rev, monkeypatch):
    fsync, saves = os.fsync, [SERVICE + "- just saved\n"]
    monkeypatch.setattr(os, "fsync", lambda fd: (saves and save(vault, "topics/Service.md", saves.pop()), fsync(fd)))
    vault.edit("Service", "Port", old="8080", new="9090")
    assert text(vault, "topics/Service.md") == SERVICE.replace("8080", "9090") + "- just saved\n"
    assert_clean(vault)


def test_writing_to_an_existing_name_needs_a_base_rev(vault, rev):
    with pytest.raises(ConflictError, match=f"{rev}.*`edit`"):
        vault.write("service", "New.", "Replace")
    with pytest.raises(ConflictError):
        vault.write("Service", "New.", "Replace", force=True)


@pytest.mark.parametrize("base", ["000000000000", "zzz", "home"])
def test_an_unknown_or_foreign_base_rev_is_refused(vault, rev, base):
    with pytest.raises(VaultError, match="rev"):
        vault.write("Service", SERVICE + "x", "Add", vault.read("Home").rev if base == "home" else base)


def test_dropping_most_of_a_page_needs_force(vault):
    lines = [f"{n}. Step number {n} of the runbook.\n" for n in range(150)]
    rev = vault.write("Runbook", "".join(lines), "Add").rev
    short = "".join(lines[:7]) + "(the rest as before)\n"
    with pytest.raises(InvalidInputError, match="force"):
        vault.write("Runbook", short, "Shorten", rev)
    assert text(vault, vault.write("Runbook", short, "Shorten", rev, force=True).path) == short


def test_dropping_a_conflict_needs_force(vault):
    rev = vault.write("Port", "It is 80.\n\n> [!conflict] x\n> It is 81.\n", "Add").rev
    with pytest.raises(InvalidInputError, match="conflict"):
        vault.write("Port", "It is 80.\n", "Tidy", rev)
    assert vault.write("Port", "It is 80.\n", "Tidy", rev, force=True).commit


def test_a_near_twin_is_refused_naming_the_page(vault):
    save(vault, "release-checklist.md", "Steps.")
    with pytest.raises(InvalidInputError, match=r"release-checklist\.md"):
        vault.write("Release Checklist", TOPIC, "Add")


def test_a_mistyped_page_or_section_is_refused_with_the_closest(vault, rev):
    before = state(vault)
    with pytest.raises(NotFoundError, match=r"topics/Service\.md"):
        vault.edit("Servise", "Add", section="Service", append="- x")
    with pytest.raises(NotFoundError, match="Closest: Service"):
        vault.edit("Service", "Add", section="Sevrice", append="- x")
    assert state(vault) == before


def test_a_snippet_must_occur_exactly_once(vault, rev):
    with pytest.raises(AmbiguousError, match="lines 6 and 7"):
        vault.edit("Service", "x", old="- ", new="* ")
    with pytest.raises(NotFoundError, match="port: 8080"):
        vault.edit("Service", "x", old="- port: 8081", new="")


def test_adding_a_tag_changes_only_the_tags(vault):
    page = "---\ndue: 2027-02-03  # soft\nversion: 1.10\nregion: no\ntags: [a]\n---\nText"
    save(vault, "P.md", page)
    vault.edit("P", "Tag", set={"tags": ["a", "b"]})
    assert text(vault, "P.md") == page.replace("[a]", "[a, b]")


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_edits_keep_the_encoding_and_the_line_ends(vault, codec):
    file = save(vault, "P.md", "# Größe\r\n\r\n- one\r\n- two\r\n".encode(codec))
    rev = vault.edit("P", "x", old="one\n- two", new="1\n- 2", section="Größe", append="- é", set={"k": "v"}).rev
    vault.write("P", vault.read("P").content + "- end\n", "x", rev)
    assert file.read_bytes() == "---\nk: v\n---\n# Größe\n\n- 1\n- 2\n- é\n- end\n".replace("\n", "\r\n").encode(codec)


def test_cp1252_becomes_utf8_only_when_it_must_and_says_so(vault):
    save(vault, "P.md", "Größe\n".encode("cp1252"))
    assert "UTF-8" in vault.edit("P", "x", append="缓存").hints[0]
    assert text(vault, "P.md") == "Größe\n\n缓存\n"


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("ADR 7: why queues?", "ADR 7 - why queues"),
        ("aux", "aux_"),
        (".env notes", "env notes"),
        ("长" * 99, "长" * 60),
    ],
    ids=range(4),
)
def test_a_name_becomes_portable_and_the_title_is_kept(vault, name, path):
    result = vault.write(name, f"{TOPIC}Text.\n", "Add")
    assert result.path == f"topics/{path}.md"
    vault.write(name, f"{TOPIC}Other text.\n", "Replace", result.rev)
    assert vault.read(name).title == name
    assert vault.lint().problems == []


def test_names_that_become_one_file_name_get_a_file_each(vault):
    assert [vault.write(name, "x", "Add").path for name in ("C", "C#", "C++")] == ["C.md", "C 2.md", "C++.md"]
    assert vault.read("C#").path == "C 2.md"


@pytest.mark.parametrize("twin", ["CAFÉ", unicodedata.normalize("NFD", "Café")])
def test_a_twin_in_case_or_unicode_form_never_shares_a_file_name(vault, twin):
    vault.write("Café", "First.", "Add")
    with pytest.raises(ConflictError, match="Café"):
        vault.write(twin, "Second.", "Add")
    result = vault.write(twin, "Second.", "Add", force=True)
    assert (result.path[4:], vault.read(result.path).title) == (" 2.md", twin)
    assert text(vault, "Café.md") == "First."


def test_a_new_page_joins_the_folder_that_differs_only_in_case(vault):
    save(vault, "Topics/Old.md", "x")
    assert vault.write("New", TOPIC, "Add").path == "Topics/New.md"


@pytest.mark.parametrize(
    "name",
    ["../x", "a/../../x", "/tmp/x", "C:\\x", "..\\x", ".git/x", "a/.obsidian/x", "out/x", "linked", "", "a/", "\0"],
)
def test_a_name_that_leaves_the_pages_is_refused(vault, tmp_path, name):
    outside = save(tmp_path, "outside/secret.md", "Private.")
    (vault.path / "out").symlink_to(outside.parent)
    (vault.path / "linked.md").symlink_to(outside)
    before = state(vault)
    for attempt in (lambda: vault.write(name, "x", "x"), lambda: vault.move("Home", name.replace("a/", "../"))):
        with pytest.raises(InvalidInputError):
            attempt()
    with pytest.raises(VaultError):
        vault.read(name)
    assert (state(vault), files(outside.parent)) == (before, {"secret.md": b"Private."})
    assert vault.search("private").results == []


def test_staged_and_untracked_drafts_stay_as_they_are(vault, rev):
    save(vault, "Staged.md", "a")
    git(vault, "add", "Staged.md")
    save(vault, "Untracked.md", "b")
    before = git(vault, "status", "--porcelain")
    vault.edit("Service", "Port", old="8080", new="9090")
    assert git(vault, "show", "--name-only", "--format=") == "topics/Service.md"
    assert git(vault, "status", "--porcelain") == before


def test_a_staged_version_of_the_same_page_reaches_history(vault, rev):
    save(vault, "topics/Service.md", SERVICE + "- staged only\n")
    git(vault, "add", "-A")
    save(vault, "topics/Service.md", SERVICE + "- saved later\n")
    vault.edit("Service", "Port", old="8080", new="9090")
    assert "staged only" in git(vault, "log", "-p")
    assert_clean(vault)


def test_writes_work_with_no_git_identity_and_with_signing_asked_for(vault, home):
    save(home, ".gitconfig", "[commit]\ngpgsign = true\n[user]\nsigningkey = missing\n")
    vault.write("P", "x", "Add")
    author, signature = git(vault, "log", "-1", "--format=%an|%G?").split("|")
    assert author not in ("", "Test User")
    assert signature == "N"
    assert_clean(vault)


def test_a_full_disk_at_any_step_leaves_the_old_page_whole(vault, rev, monkeypatch):
    fsync, refusals = os.fsync, 0
    for step in range(40):
        calls = iter(range(99))

        def filling(descriptor, calls=calls, step=step):
            if next(calls) == step:
                raise OSError(errno.ENOSPC, "No space left on device")
            fsync(descriptor)

        monkeypatch.setattr(os, "fsync", filling)
        before = files(vault)
        try:
            vault.edit("Service", "Add", append=f"- line {step}")
        except StorageError as error:
            refusals += 1
            assert "disk is full" in str(error)
            assert files(vault) == before
        else:
            assert f"- line {step}\n" in text(vault, "topics/Service.md")
        assert git(vault, "status", "--porcelain") == ""
    assert refusals >= 6


def test_a_read_only_page_is_refused(vault, rev):
    (vault.path / "topics/Service.md").chmod(0o444)
    with pytest.raises(StorageError, match="read-only"):
        vault.edit("Service", "x", append="x")
    assert text(vault, "topics/Service.md") == SERVICE


def test_an_ignored_page_is_never_committed(vault):
    save(vault, ".gitignore", "private/\n")
    save(vault, "private/Diary.md", "Mine.")
    with pytest.raises(InvalidInputError, match="ignore"):
        vault.edit("private/Diary", "x", append="x")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x" * (2 * 1024 * 1024 + 1), "2 MiB"),
        (f"---\na: {'x' * 70_000}\n---\n", "64 KiB"),
        (f"---\na: {'[' * 40}{']' * 40}\n---\n", "32"),
        ("---\na: &a [1]\nb: *a\n---\n", "aliases"),
        ("---\ntitle: Fix: bug\n---\n", "line 2"),
        ("---\ntype: recipe\n---\n", "topic, entity"),
        ("a\0b", "NUL"),
        ("\ud800", "Unicode"),
    ],
    ids=range(8),
)
def test_bad_content_gets_one_message_and_changes_nothing(vault, content, message):
    before = state(vault)
    with pytest.raises(InvalidInputError, match=message):
        vault.write("P", content, "Add")
    assert state(vault) == before


def test_a_persons_own_type_and_broken_frontmatter_do_not_block_an_edit(vault):
    save(vault, "P.md", "---\ntype: recipe\ntitle: a: b\n---\nText.\n")
    assert vault.edit("P", "x", old="Text", new="More").commit


def test_the_vaults_config_adds_types(vault):
    save(vault, ".vaultmem/config.toml", 'format = 1\ntypes = ["recipe"]\n')
    assert vault.write("Soup", "---\ntype: recipe\n---\n", "Add").path == "recipe/Soup.md"


def test_a_write_that_changes_nothing_makes_no_commit(vault, rev):
    result = vault.write("Service", SERVICE, "Again", rev)
    assert (result.commit, result.rev) == (None, rev)


def test_hints(vault):
    vault.write("Redis", f"{TOPIC}A store.", "Add")
    vault.write("Linked", f"{TOPIC}Uses the [[Job Queue]].", "Add")
    vault.write("Indexed", f"{TOPIC}Feeds the job queue.", "Add")
    vault.index()
    vault.write("Fresh", f"{TOPIC}Drains the job queue.", "Add")
    assert vault.write("Job Queue", "Lives in Redis; see [[Nowhere]] and Linked.", "Add").hints == [
        "Links to missing pages: [[Nowhere]].",
        "No type: set one in the frontmatter, such as topic, decision or runbook.",
        "Mentioned here without a link: [[Redis]].",
        "Mention this page without linking to it: topics/Indexed.md, topics/Fresh.md.",
    ]
    assert vault.write("Tidy", f"{TOPIC}See [[Redis]].", "Add").hints == []


def test_results_are_frozen(vault, rev):
    with Vault(vault.path) as again, pytest.raises(AttributeError):
        again.read("Service").rev = ""


def test_a_stray_nul_in_a_page_blocks_no_edit(vault):
    save(vault, "P.md", "Some text, a \0 and more.\n")
    vault.edit("P", "x", append="Added.")
    assert text(vault, "P.md").startswith("Some text, a \0 and more.\n")
