import pytest

from tests.helpers import assert_clean, files, git, git_commit, save
from vaultmem import ConfigError, InvalidInputError, NotFoundError, StorageError, SyncError, Vault
from vaultmem.settings import config

NOTES = {"Note.md": b"\xef\xbb\xbfText\r\n", "a/pic.png": b"\x89\0", ".obsidian/app.json": b"{}"}
LITTER = {".obsidian/workspace.json": b"{}", ".obsidian/plugins/x/data.json": b"{}", ".trash/Old.md": b"x"}


def fill(root, contents):
    for path, data in contents.items():
        save(root, path, data)
    return root


def test_an_empty_folder_gets_the_template_once(vault):
    Vault.init(vault.path).close()
    assert sorted(files(vault)) == [".gitignore", ".vaultmem/config.toml", "Home.md"]
    assert git(vault, "rev-list", "--count", "HEAD") == "1"
    fill(vault.path, LITTER)
    assert_clean(vault)
    assert vault.lint().problems == vault.doctor().problems == []


@pytest.mark.parametrize("own", [{}, {".gitignore": b"*.log"}])
def test_a_folder_is_adopted_unchanged_and_committed(tmp_path, own):
    root = fill(tmp_path / "notes", NOTES | LITTER | own)
    Vault.init(root).close()
    assert files(root).items() >= (NOTES | LITTER | own).items()
    assert git(root, "ls-files").split("\n") == sorted([*NOTES, ".gitignore", ".vaultmem/config.toml"])
    assert_clean(root)


def test_a_repository_gains_only_the_config(tmp_path):
    root = fill(tmp_path / "notes", NOTES)
    git(root, "init", "-q", "-b", "master")
    git_commit(root)
    fill(root, {"Note.md": b"Edited", "Staged.md": b"x", "Draft.md": b"y"})
    git(root, "add", "Staged.md")
    before = git(root, "status", "--porcelain")
    Vault.init(root).close()
    assert git(root, "show", "--name-only", "--format=") == ".vaultmem/config.toml"
    assert git(root, "status", "--porcelain") == before


def test_an_enclosing_repository_is_left_alone(tmp_path):
    fill(tmp_path, {"code.py": b"", "notes/Note.md": b"x"})
    git(tmp_path, "init", "-q")
    git_commit(tmp_path)
    with pytest.raises(NotFoundError, match="vaultmem init"):
        Vault(tmp_path / "notes")
    with Vault.init(tmp_path / "notes") as vault:
        vault.write("P", "x", "Add")
    assert git(tmp_path, "log", "--format=%s") == "By hand"


def test_hidden_files_are_not_picked_up(tmp_path):
    root = fill(tmp_path / "notes", {"Note.md": b"x", ".env": b"KEY=1", "code/.git/HEAD": b"", "code/a.md": b""})
    Vault.init(root).close()
    assert git(root, "ls-files").split() == [".gitignore", ".vaultmem/config.toml", "Note.md"]


def test_the_first_vault_is_the_default_unless_the_environment_names_one(vault, tmp_path, monkeypatch, keep_open):
    second = keep_open(Vault.init(tmp_path / "second"))
    assert keep_open(Vault()).path == vault.path
    monkeypatch.setenv("VAULTMEM_VAULT", str(second.path))
    assert keep_open(Vault()).path == second.path


def test_the_home_folder_is_no_vault(home):
    with pytest.raises(InvalidInputError, match="Name a folder"):
        Vault.init(home)


def test_cloning_an_empty_remote_starts_a_vault(bare, tmp_path):
    with Vault.clone(bare, tmp_path / "new") as vault:
        assert vault.sync().pushed == 1
    assert "Home.md" in git(bare, "ls-tree", "--name-only", "HEAD")


def test_a_failed_clone_leaves_nothing(tmp_path):
    with pytest.raises(SyncError, match="no git repository"):
        Vault.clone(tmp_path / "missing.git", tmp_path / "new")
    assert not (tmp_path / "new").exists()


def test_clone_refuses_a_folder_with_files(bare, tmp_path):
    with pytest.raises(InvalidInputError, match="not empty"):
        Vault.clone(bare, fill(tmp_path / "notes", NOTES))
    assert files(tmp_path / "notes") == NOTES


def test_remote_shows_no_password_and_takes_no_option(vault):
    assert vault.remote().url is None
    assert "hunter2" not in vault.remote("https://me:hunter2@127.0.0.1/x.git").url + vault.status().remote
    with pytest.raises(InvalidInputError):
        vault.remote("--upload-pack=x")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("format = 2", "Upgrade"),
        ("format = ", "not valid TOML"),
        ('types = "x"', "list"),
        ('types = ["../x"]', "folder"),
    ],
)
def test_a_bad_vault_config_is_refused(vault, content, message):
    save(vault, ".vaultmem/config.toml", content)
    with pytest.raises(ConfigError, match=message):
        Vault(vault.path)


def test_an_unknown_key_warns_in_the_vault_and_fails_in_the_users_config(vault):
    save(vault, ".vaultmem/config.toml", "format = 1\r\nfuture = 1\r\n".encode("utf-16"))
    assert "future" in vault.status().notes[0]
    config.user_config_path().write_bytes(b"valut = 'x'")
    with pytest.raises(ConfigError, match="valut"):
        Vault(vault.path)


def test_a_sha256_repository_is_refused(tmp_path):
    git(tmp_path, "init", "-q", "--object-format=sha256", "notes")
    with pytest.raises(StorageError, match="SHA-256"):
        Vault.init(tmp_path / "notes")
    assert files(tmp_path / "notes") == {}


def test_lint(vault):
    save(vault, "A.md", "---\ntitle: a: b\n---\n[[Home]] ![[pic.png]]\n\n[[Missing]]\n")
    fill(vault.path, {"pic.png": b"", "why?.md": b"", "home.md": b""})
    found = [(problem.path, problem.line, problem.kind) for problem in vault.lint().problems]
    assert found == [
        ("A.md", 2, "frontmatter"),
        ("A.md", 6, "broken-link"),
        ("home.md", 0, "name"),
        ("why?.md", 0, "name"),
    ]
