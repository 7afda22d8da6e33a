import os
import subprocess
import threading

import pytest

from tests.helpers import TOKEN, assert_clean, files, git, git_commit, save, settle, text
from vaultmem import ConfigError, SecretError, StorageError, SyncError, Vault, VaultError
from vaultmem.settings import config
from vaultmem.text import secrets

PAGES = {f"P{n}.md": f"Page {n} of many." for n in range(10)}


def push_raw(bare, path, mode="100644", content="x"):
    """Commit what git itself would refuse to."""

    def store(kind, data):
        command = ["git", "hash-object", "-w", "--literally", "-t", kind, "--stdin"]
        return bytes.fromhex(subprocess.run(command, cwd=bare, input=data, capture_output=True).stdout.decode())

    *folders, name = path.split("|")
    entry = f"{mode} {name}\0".encode() + store("blob", content.encode())
    for folder in reversed(folders):
        entry = f"40000 {folder}\0".encode() + store("tree", entry)
    old = subprocess.run(["git", "cat-file", "tree", "main^{tree}"], cwd=bare, capture_output=True).stdout
    tree = store("tree", old + entry).hex()
    git(bare, "update-ref", "refs/heads/main", git(bare, "commit-tree", "-p", "main", "-m", "Raw", tree))


@pytest.mark.parametrize(
    "path",
    [
        "..|x.md",
        "z/../../x.md",
        "/x.md",
        ".git|config",
        ".GIT|x",
        "git~1|x",
        ".git |x",
        ".g\u200cit|x",
        "a\\..\\x",
        "z" * 300,
    ],
    ids=range(10),
)
def test_an_unsafe_path_changes_nothing(laptops, bare, tmp_path, path):
    a, b = laptops()
    a.write("Fine", "x", "Add")
    a.sync()
    push_raw(bare, path)
    before = files(b), git(b, "rev-parse", "HEAD")
    with pytest.raises(SyncError, match="unsafe"):
        b.sync()
    assert (files(b), git(b, "rev-parse", "HEAD")) == before
    assert not (tmp_path / "x.md").exists()


def test_an_unknown_mode_changes_nothing(laptops, bare):
    a, _ = laptops()
    push_raw(bare, "z.md", mode="104755")
    with pytest.raises(SyncError, match="mode"):
        a.sync()


def test_a_symlink_is_neither_created_nor_deleted(laptops, bare, tmp_path):
    a, _ = laptops()
    push_raw(bare, "z.md", mode="120000", content=str(save(tmp_path, "private.md", "x")))
    a.sync()
    assert not os.path.lexists(a.path / "z.md")
    assert a.sync().pushed == 0
    assert_clean(a)


def test_nothing_is_written_through_a_local_symlink(laptops, tmp_path):
    a, b = laptops()
    (tmp_path / "outside").mkdir()
    (b.path / "dir").symlink_to(tmp_path / "outside")
    a.write("dir/P", "x", "Add")
    a.sync()
    with pytest.raises(StorageError, match="dir is in the way"):
        b.sync()
    assert files(tmp_path / "outside") == {}


def test_an_ignored_file_is_not_overwritten(laptops):
    a, b = laptops()
    save(b, ".git/info/exclude", "Diary.md")
    save(b, "Diary.md", "Mine.")
    a.write("Diary", "Theirs.", "Add")
    a.sync()
    with pytest.raises(SyncError, match="aside"):
        b.sync()
    assert text(b, "Diary.md") == "Mine."


@pytest.mark.parametrize("path", ["P.md", "New.md", "Gone.md"])
def test_a_save_in_the_middle_of_a_checkout_is_kept(laptops, monkeypatch, path):
    a, b = laptops({"P.md": "- one\n", "Gone.md": "- old\n"})
    save(a, "P.md", "- one\n- theirs\n")
    save(a, "New.md", "- other\n")
    (a.path / "Gone.md").unlink()
    a.sync()
    fsync, saves, one_at_a_time = os.fsync, [path], threading.Lock()

    def saving(descriptor):
        with one_at_a_time:
            if saves and list(b.path.glob(".vaultmem-*.tmp")):
                with (b.path / saves.pop()).open("ab") as file:
                    file.write(b"- just saved\n")
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", saving)
    settle(b, a)
    assert "- just saved\n" in text(a, path)
    assert "- theirs\n" in text(a, "P.md")
    assert "- other\n" in text(a, "New.md")


def test_a_newer_format_is_not_checked_out(laptops):
    a, b = laptops()
    save(a, ".vaultmem/config.toml", "format = 2\n")
    git_commit(a)
    git(a, "push")
    with pytest.raises(ConfigError, match="Upgrade"):
        b.sync()
    assert b.read("Home").content


@pytest.mark.parametrize("committed", [False, True])
def test_a_mass_deletion_needs_confirming_at_both_ends(laptops, committed):
    a, b = laptops(PAGES)
    for path in PAGES:
        (a.path / path).unlink()
    if committed:
        git_commit(a)
    for vault in (a, b):
        with pytest.raises(SyncError, match=r"10 files.*--allow-deletions"):
            vault.sync()
        assert PAGES.keys() <= files(b).keys()
        vault.sync(allow_deletions=True)
    assert not PAGES.keys() & files(b).keys()


def test_a_folder_that_is_suddenly_empty_spreads_nothing(laptops, bare):
    a, _ = laptops({"P.md": "x"})
    for path in files(a):
        (a.path / path).unlink()
    with pytest.raises(SyncError, match="missing"), Vault(a.path) as reopened:
        reopened.sync()
    assert "P.md" in git(bare, "ls-tree", "main")


def test_moving_everything_is_no_deletion(laptops):
    a, b = laptops(PAGES)
    (a.path / "new").mkdir()
    for path in PAGES:
        (a.path / path).rename(a.path / "new" / path)
    settle(a, b)
    assert "new/P0.md" in files(b)


def holds_token(repository):
    return TOKEN in git(repository, "cat-file", "--batch-all-objects", "--batch")


def test_a_credential_is_refused_before_any_object_exists(vault):
    save(vault, "Typed.md", TOKEN)
    for attempt in (
        lambda: vault.write("P", f"token: {TOKEN}", "Add"),
        lambda: vault.write("P", "x", f"Rotate {TOKEN}"),
        lambda: vault.write(TOKEN, "x", "Add"),
        lambda: vault.edit("Home", "x", append=TOKEN),
        lambda: vault.edit("Home", "x", set={"key": TOKEN}),
        lambda: vault.move("Home", TOKEN),
        lambda: vault.edit("Typed", "x", old=TOKEN, new="gone"),
    ):
        with pytest.raises(SecretError, match="GitHub token") as refusal:
            attempt()
        assert TOKEN[4:] not in str(refusal.value)
    with pytest.raises(VaultError) as refusal:
        vault.edit("Typed", "x", old=TOKEN[:-1] + "?", new="")
    assert TOKEN[4:] not in str(refusal.value) + vault.diff().diff
    assert not holds_token(vault)


@pytest.mark.parametrize("codec", ["utf-8", "utf-16"])
def test_a_file_with_a_credential_is_held_and_still_gets_incoming_edits(laptops, bare, codec):
    a, b = laptops({"P.md": "- one\n".encode(codec)})
    save(b, "P.md", f"- one\n- {TOKEN}\n".encode(codec))
    save(b, "Fine.md", "x")
    a.edit("P", "x", old="one", new="one, revised")
    a.sync()
    result = b.sync()
    assert result.held == b.status().held == ["P.md"]
    assert TOKEN[4:] not in repr(result)
    assert (b.path / "P.md").read_text(encoding=codec) == f"- one, revised\n- {TOKEN}\n"
    assert "Fine.md" in git(bare, "ls-tree", "main")
    assert not holds_token(b)
    save(b, "P.md", "- one, revised\n- in the keychain\n".encode(codec))
    assert settle(b, a).held == []
    assert "keychain" in a.read("P").content


def test_adopting_a_folder_holds_a_credential_back(tmp_path):
    save(tmp_path, "notes/P.md", TOKEN)
    with Vault.init(tmp_path / "notes") as vault:
        assert vault.status().held == ["P.md"]
        assert not holds_token(vault)


@pytest.mark.parametrize("where", ["undone", "still there", "message"])
def test_a_hand_made_commit_is_never_pushed_until_scrubbed(laptops, bare, where):
    a, b = laptops()
    a.write("Theirs", "x", "Add")
    a.sync()
    save(b, "P.md", "- keep\n" if where == "message" else f"- keep\n- {TOKEN}\n")
    git_commit(b, f"Use {TOKEN}" if where == "message" else "Oops", env={"GIT_AUTHOR_NAME": "Ada"})
    save(b, "P.md", f"- keep\n- {TOKEN}\n- more\n" if where == "still there" else "- keep\n- more\n")
    git_commit(b)
    with pytest.raises(SecretError, match="--scrub") as refusal:
        b.sync()
    assert TOKEN[4:] not in str(refusal.value) + repr(b.history())
    assert "Theirs.md" in files(b)
    before, original = files(b), git(b, "rev-parse", "HEAD")
    result = b.sync(scrub=True)
    assert (files(b), result.held) == (before, ["P.md"] * (where == "still there"))
    assert original in git(b, "for-each-ref", "refs/vaultmem/before-scrub")
    assert not holds_token(bare)
    assert "Ada" in git(bare, "log", "--format=%an")
    assert "- more" in git(bare, "show", "main:P.md")


def test_an_allowed_false_alarm_passes_and_blocks_no_other_machine(laptops):
    a, b = laptops()
    config.set_user_key("secrets.allow", [secrets.find(TOKEN)[0].fingerprint])
    a.write("P", f"- {TOKEN}\n", "Add")
    a.sync()
    config.set_user_key("secrets.allow", [])
    b.sync()
    b.edit("P", "x", append="- more")
    b.move("P", "Q")
    a.edit("P", "x", append="- other")
    assert settle(b, a).held == []


def test_a_filtered_page_is_left_to_git(laptops, bare):
    a, _ = laptops({".gitattributes": "secret/** filter=git-crypt\n"})
    with pytest.raises(VaultError, match="git-crypt"):
        a.write("secret/P", "x", "Add")
    save(a, "secret/P.md", "plain text")
    assert a.sync().held == ["secret/P.md"]


def test_a_held_file_that_was_renamed_keeps_its_old_name_on_the_remote(laptops):
    lines = "".join(f"- line number {n} of this page\n" for n in range(9))
    a, b = laptops({"P.md": lines})
    (a.path / "P.md").unlink()
    save(a, "Q.md", f"{TOKEN}\n{lines}")
    b.edit("P", "x", append="- from b")
    b.sync()
    assert a.sync().held == ["Q.md"]
    b.sync()
    assert "P.md" in files(b)
    save(a, "Q.md", text(a, "Q.md").replace(f"{TOKEN}\n", ""))
    settle(a, b)
    assert text(b, "Q.md") == f"{lines}- from b\n"
    assert "P.md" not in files(b)


def test_a_held_credential_is_in_no_reply_and_cannot_be_overwritten_by_its_mask(vault):
    save(vault, "P.md", f"The deploy token is {TOKEN} for now.\n")
    page = vault.read("P")
    replies = repr([page, vault.recall("deploy token"), vault.search("deploy"), vault.search()])
    assert replies.count("deploy token is •") == 4
    assert TOKEN[4:12] not in replies
    config.set_user_key("secrets.allow", [secrets.find(TOKEN)[0].fingerprint])
    with pytest.raises(VaultError, match="hid a credential"):
        vault.write("P", page.content + "More.\n", "x", page.rev)
    assert TOKEN in vault.recall("deploy token").passages[0].text


@pytest.mark.parametrize("before", ["Bearer%20", "token%3D", "%253D", "\\t", "\\u003d", "=3D", "\x1b[32m"])
def test_a_token_is_found_after_an_escape(before):
    assert [secret.kind for secret in secrets.find(before + TOKEN)] == ["GitHub token"]


def test_a_config_that_was_broken_by_hand_stops_no_other_machine(laptops):
    a, b = laptops()
    good = text(a, config.VAULT_CONFIG)
    save(a, config.VAULT_CONFIG, good + "types = [")
    git_commit(a)
    git(a, "push")
    b.write("P", "x", "Add")
    [copy] = b.sync().conflicts
    git(a, "pull")
    assert (text(a, config.VAULT_CONFIG), text(a, copy), text(a, "P.md")) == (good, good + "types = [", "x")
