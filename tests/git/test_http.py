"""Git's proxy and TLS settings, as the git program, the built-in client and a host's API each take them."""

import json
import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from tests.helpers import git, save
from tests.proxies import http_proxy, socks_proxy
from tests.servers import QuietHandler, self_signed, serving, unused_port
from vaultmem import SyncError
from vaultmem.git import transport, url_config
from vaultmem.git.http import Proxy, proxy_for
from vaultmem.git.repository import Repository
from vaultmem.git.url_config import Login, login_for
from vaultmem.sync.review.hosts import connecting
from vaultmem.sync.review.hosts.site import site_of

LOGIN, ENCODED_LOGIN = "ann:p@ss/wörd", "ann:p%40ss%2Fw%C3%B6rd"
NO_REFS = b"001e# service=git-upload-pack\n00000000"


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    pem = self_signed(folder)
    (folder / "trusted").mkdir()
    shutil.copy(folder / "tls.crt", folder / "trusted" / "company.crt")
    subprocess.run(["openssl", "rehash", folder / "trusted"], check=True)
    return SimpleNamespace(pem=pem, crt=folder / "tls.crt", key=folder / "tls.key", folder=folder / "trusted")


@pytest.fixture(scope="module")
def host(tls):
    """An empty repository and Gitea's API, over `http`, `https`, and `mutual` TLS."""
    host = SimpleNamespace()

    class Handler(QuietHandler):
        def do_GET(self):
            host.headers = self.headers
            if "/api/" in self.path:
                self.reply(200, {}, json.dumps({"version": "1"}).encode())
            else:
                self.reply(200, {"Content-Type": "application/x-git-upload-pack-advertisement"}, NO_REFS)

    with (
        serving(Handler) as host.http,
        serving(Handler, tls.pem) as host.https,
        serving(Handler, tls.pem, client_ca=tls.crt) as host.mutual,
    ):
        yield host


@pytest.fixture
def without_git(monkeypatch):
    for module in (transport, url_config):
        monkeypatch.setattr(module, "has_git", lambda: False)


@pytest.fixture
def configure(tmp_path):
    """Add `key=value` lines to a repository's config, and return the repository."""
    Repository.create(tmp_path)

    def add(*settings):
        with open(tmp_path / ".git/config", "a", encoding="utf-8") as file:
            for setting in settings:
                key, _, value = setting.partition("=")
                section, *subsection, name = key.split(".")
                header = f'{section} "{".".join(subsection)}"' if subsection else section
                file.write(f"[{header}]\n{name} = {json.dumps(value, ensure_ascii=False)}\n")
        return Repository(tmp_path, "test")

    return add


@pytest.fixture(params=["git", "built-in", "api"])
def client(request, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", os.devnull)  # loading this machine's certificates is slow
    monkeypatch.setenv("GITEA_TOKEN", "made-up")
    if request.param == "built-in":
        request.getfixturevalue("without_git")
    return request.param


@pytest.fixture
def reach(client, configure, monkeypatch):
    """Connect to a server with some settings. Those without a dot in their name are variables."""

    def connect(root, *settings):
        variables = [setting for setting in settings if "." not in setting.partition("=")[0]]
        for variable in variables:
            monkeypatch.setenv(*variable.split("=", 1))
        url = f"{root}/team/memory.git"
        repository = configure(f"remote.origin.url={url}", *(one for one in settings if one not in variables))
        if client == "api":
            assert connecting.connect(repository, "origin", site_of(repository, url), 10)
        else:
            transport.connect(repository, "origin", 10).fetch()

    return connect


@pytest.fixture(scope="module")
def open_proxy():
    with http_proxy() as proxy:
        yield proxy


@pytest.mark.parametrize(
    ("scheme", "settings", "is_used"),
    [
        ("http", "http.proxy={address}", True),
        ("https", "http.proxy={proxy} https_proxy={dead}", True),
        ("https", "http.proxy= HTTPS_PROXY={proxy}", False),
        ("https", "http.{root}/team.proxy={proxy} http.{root}.proxy={dead} http.proxy={dead}", True),
        ("https", "http.{root}/tea.proxy={proxy}", False),
        ("https", "remote.origin.proxy={proxy} http.{root}.proxy={dead}", True),
        ("https", "HTTPS_PROXY={address} ALL_PROXY={dead}", True),
        ("https", "http_proxy={proxy}", False),
        ("http", "ALL_PROXY={proxy} HTTP_PROXY={dead} https_proxy={dead}", True),
        ("http", "http.proxy={proxy} NO_PROXY=example.com,127.0.0.1", False),
        ("https", "http.proxy={proxy} http.proxyAuthMethod=negotiate", True),
        ("http", "GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=http.proxy GIT_CONFIG_VALUE_0={proxy}", True),
    ],
)
def test_the_proxy_is_the_one_that_git_uses(reach, host, tls, open_proxy, scheme, settings, is_used):
    root, proxy, dead = getattr(host, scheme), open_proxy.url, f"http://127.0.0.1:{unused_port()}"
    open_proxy.ports.clear()
    settings = settings.format(root=root, proxy=proxy, address=proxy.removeprefix("http://"), dead=dead)
    reach(root, f"http.sslCAInfo={tls.crt}", *settings.split())
    assert bool(open_proxy.ports) == is_used


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize("kind", ["http", "https", "socks"])
def test_a_proxy_gets_its_password_and_no_message_shows_it(reach, host, tls, kind, scheme):
    if kind == "socks":
        pytest.importorskip("socks")
    root, trust = getattr(host, scheme), (f"http.sslCAInfo={tls.crt}", f"http.proxySSLCAInfo={tls.crt}")
    with socks_proxy(LOGIN) if kind == "socks" else http_proxy(LOGIN, tls.pem if kind == "https" else None) as proxy:
        with pytest.raises(SyncError, match="proxy refused the login") as refusal:
            reach(root, *trust, f"all_proxy={proxy.url.replace('//', '//ann:wr0ng-one@')}")
        assert "wr0ng" not in str(refusal.value)
        reach(root, f"all_proxy={proxy.url.replace('//', f'//{ENCODED_LOGIN}@')}")
        assert proxy.ports


def test_a_proxys_password_can_come_from_the_credential_helper(reach, host, home):
    with http_proxy(LOGIN) as proxy:
        save(home, ".git-credentials", proxy.url.replace("//", f"//{ENCODED_LOGIN}@") + "\n")
        reach(host.http, "credential.helper=store", f"http.proxy={proxy.url.replace('//', '//ann@')}")
        assert proxy.ports


def test_a_password_is_not_sent_as_basic_when_another_method_is_set(reach, host):
    with http_proxy(LOGIN) as proxy:
        address = proxy.url.replace("//", f"//{ENCODED_LOGIN}@")
        with pytest.raises(SyncError, match="Digest, NTLM or Negotiate"):
            reach(host.http, f"http.proxy={address}", "http.proxyAuthMethod=digest")
        assert proxy.logins == []


@pytest.mark.parametrize("client", ["built-in", "api"], indirect=True)
@pytest.mark.parametrize("address", ["socks6://ann:wr0ng@127.0.0.1:{port}", "ann:wr0ng@127.0.0.1:port"])
def test_a_proxy_that_cannot_be_used_is_not_bypassed(reach, host, address):
    with pytest.raises(SyncError, match="proxy") as refusal:
        reach(host.http, f"http.proxy={address.format(port=unused_port())}")
    assert "wr0ng" not in str(refusal.value)


@pytest.mark.parametrize(
    "settings",
    [
        "GIT_SSL_CAINFO={tls.crt} http.sslCAInfo=missing",
        "GIT_SSL_CAPATH={tls.folder}",
        "GIT_SSL_NO_VERIFY=1",
        "http.{root}.sslVerify=false http.sslVerify=true",
        "http.{root}/team/memory.git.sslCAInfo=~/company.crt",
    ],
)
def test_a_certificate_is_trusted_once_git_is_set_to(reach, host, tls, home, settings):
    shutil.copy(tls.crt, home / "company.crt")
    with pytest.raises(SyncError, match="certificate is not trusted"):
        reach(host.https)
    reach(host.https, *settings.format(tls=tls, root=host.https).split())


def test_a_client_certificate_is_sent(reach, host, tls):
    with pytest.raises(SyncError):
        reach(host.mutual, f"http.sslCAInfo={tls.crt}")
    reach(host.mutual, f"http.sslCert={tls.crt}", f"GIT_SSL_KEY={tls.key}")


def test_extra_headers_are_sent(reach, host):
    headers = ("X-Cleared: 1", "", "X-Team:blue", "X-Gate: a b")
    others = "http.https://example.com.extraHeader=X-Other: 1"
    reach(host.http, *(f"http.extraHeader={header}" for header in headers), others)
    sent = {name: value for name, value in host.headers.items() if name.startswith("X-")}
    assert sent == {"X-Team": "blue", "X-Gate": "a b"}


@pytest.mark.parametrize("client", ["api"], indirect=True)
@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("http.sslCAInfo=missing.pem", "missing.pem is missing"),
        ("http.sslCert=missing.p12", "must be PEM files with no passphrase"),
        ("http.pinnedPubkey=key.der", "Only the git program"),
        ("http.extraHeader=X-Gate: wr0ng\nX-Other: 1", "extraHeader is malformed"),
        ("http.proxy=http://127.0.0.1:1/wr0ng@127.0.0.1", "percent-encoded"),
    ],
)
def test_a_setting_that_cannot_be_used_is_named(reach, host, setting, message):
    with pytest.raises(SyncError, match=message) as refusal:
        reach(host.https, setting)
    assert "wr0ng" not in str(refusal.value)


@pytest.mark.parametrize(
    ("no_proxy", "host", "is_exempt"),
    [
        ("*", "example.com", True),
        ("other.test, Example.com", "api.example.com", True),
        (".example.com", "example.com", True),
        ("example.com", "notexample.com", False),
        ("10.0.0.0/8", "10.1.2.3", True),
        ("2.3", "10.1.2.3", False),
        ("::1", "[::1]", True),
    ],
)
def test_no_proxy(monkeypatch, no_proxy, host, is_exempt):
    monkeypatch.setenv("NO_PROXY", no_proxy)
    expected = None if is_exempt else Proxy("http://proxy.test:1080", "", None)
    assert proxy_for(f"https://{host}/a", "proxy.test") == expected


@pytest.mark.parametrize("has_git", [True, False])
@pytest.mark.parametrize(
    ("settings", "password"),
    [
        (["credential.https://git.example.com.helper={one}"], "one"),
        (["credential.https://*.example.com/team.helper={one}"], "one"),
        (["credential.git.example.com.helper={one}"], "one"),
        (["credential.https://example.com.helper={one}"], None),
        (["credential.helper={one}", "credential.https://git.example.com.helper={two}"], "one"),
        (
            ["credential.helper={one}", *(f"credential.https://git.example.com.helper={x}" for x in ("", "{two}"))],
            "two",
        ),
        (["credential.helper=!false", "credential.helper=store"], "first"),
        (["credential.helper=store", "credential.useHttpPath=true"], "by-path"),
        (["credential.helper=store", "credential.https://git.example.com.username=bob"], "by-name"),
    ],
)
def test_the_helper_for_a_url_is_asked(request, configure, home, has_git, settings, password):
    if not has_git:
        request.getfixturevalue("without_git")
    stored = ("ann:first@git.example.com", "ann:by-path@git.example.com/team/a.git", "bob:by-name@git.example.com")
    save(home, ".git-credentials", "".join(f"https://{line}\n" for line in stored))
    helpers = {word: f"!f() {{ echo username=ann; echo password={word}; }}; f" for word in ("one", "two")}
    repository = configure(*(setting.format(**helpers) for setting in settings))
    login = login_for(repository, "https://git.example.com/team/a.git", 10)
    assert (login and login.password) == password


def test_a_helper_runs_where_there_is_no_shell(configure, without_git, home, monkeypatch):
    helper = save(home, "my helper.py", "import sys; print(f'username=ann\\npassword={sys.argv[1]}')")
    git(home, "config", "--global", "credential.helper", f"!'{sys.executable}' '{helper}'")
    monkeypatch.setattr(shutil, "which", lambda _: None)
    assert login_for(configure(), "https://git.example.com/a.git", 10) == Login("ann", "get")
