"""HTTP with the proxy, the certificates and the headers that the user's git is set to use."""

import ipaddress
import os
import re
import ssl
from base64 import b64encode
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, unquote, urlsplit

import urllib3
from dulwich.client import default_user_agent_string
from urllib3 import HTTPHeaderDict, PoolManager, ProxyManager, Retry

from vaultmem.errors import SyncError
from vaultmem.git import url_config
from vaultmem.git.repository import Repository
from vaultmem.git.url_config import Login, login_for

# The variables that override a setting.
_VARIABLES = {
    "sslcainfo": "GIT_SSL_CAINFO",
    "sslcapath": "GIT_SSL_CAPATH",
    "sslcert": "GIT_SSL_CERT",
    "sslkey": "GIT_SSL_KEY",
    "sslversion": "GIT_SSL_VERSION",
    "proxysslcainfo": "GIT_PROXY_SSL_CAINFO",
    "proxysslcert": "GIT_PROXY_SSL_CERT",
    "proxysslkey": "GIT_PROXY_SSL_KEY",
    "proxyauthmethod": "GIT_HTTP_PROXY_AUTHMETHOD",
    "useragent": "GIT_HTTP_USER_AGENT",
}
# Redirects are followed where a request asks for that. Nothing is retried.
_NO_RETRY = Retry(connect=0, read=0, other=0, respect_retry_after_header=False)

_SCHEMES = ("http", "https", "socks4", "socks4a", "socks5", "socks5h")


# Which proxy git would use for a URL.


class Proxy(NamedTuple):
    url: str  # with a scheme and a port, and without the login
    username: str
    password: str | None


def proxy_for(url: str, configured: str | None) -> Proxy | None:
    """Return the proxy for `url`, or None. `configured` (git's config) overrides the variables; "" means no proxy."""
    target = urlsplit(url)
    # Like curl, git does not read HTTP_PROXY in capitals.
    variables = ("https_proxy", "HTTPS_PROXY") if target.scheme == "https" else ("http_proxy",)
    address = _variable(*variables, "all_proxy", "ALL_PROXY") if configured is None else configured
    if not address or _is_exempt(target.hostname or "", _variable("no_proxy", "NO_PROXY")):
        return None
    return _parse(address)


def _variable(*names: str) -> str:
    return next((os.environ[name] for name in names if name in os.environ), "")


def _is_exempt(host: str, no_proxy: str) -> bool:
    if no_proxy == "*":
        return True
    entries = re.findall(r"[^\s,]+", no_proxy.lower())
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return any(f".{host.rstrip('.')}".endswith(f".{entry.strip('.')}") for entry in entries)
    for entry in entries:
        with suppress(ValueError):
            if address in ipaddress.ip_network(entry.strip("[]"), strict=False):
                return True
    return False


def _parse(address: str) -> Proxy:
    with suppress(ValueError):
        parts = urlsplit(address.strip() if "://" in address else f"http://{address.strip()}")
        scheme = "socks4" if parts.scheme == "socks" else parts.scheme
        # An `@` after the host is from a password with a raw `/`, `?` or `#`. A path after SOCKS is a Unix socket.
        has_junk = "@" in parts.path + parts.query + parts.fragment or ("socks" in scheme and parts.path.strip("/"))
        if scheme in _SCHEMES and parts.hostname and not has_junk:
            host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
            port = parts.port or (443 if scheme == "https" else 1080)
            return Proxy(
                f"{scheme}://{host}:{port}", unquote(parts.username or ""), parts.password and unquote(parts.password)
            )
    # The message omits the address, since a password in a malformed one cannot be redacted.
    raise SyncError(
        "The proxy in git's http.proxy or in a proxy variable cannot be used. Give it as "
        f"[SCHEME://][USER:PASSWORD@]HOST:PORT, with the password percent-encoded and one of {', '.join(_SCHEMES)}."
    )


def pool_for(repository: Repository, remote: str, git_url: str, url: str, timeout: float) -> PoolManager:
    """Return a connection pool for `url`: the remote's `git_url` or its host's API. Settings for either apply."""
    settings = url_config.read_settings(repository)
    http = url_config.http_settings(settings, git_url, url)
    options = {name: values[-1] for name, values in http.items()}
    options |= {name: value for section, whose, name, value in settings if (section, whose) == ("remote", remote)}
    options |= {name: os.environ[variable] for name, variable in _VARIABLES.items() if os.environ.get(variable)}

    headers = _extra_headers(url_config.since_reset(http.get("extraheader", [])))
    headers.setdefault("User-Agent", options.get("useragent") or default_user_agent_string())
    arguments: dict[str, Any] = {"headers": headers, "timeout": timeout, "retries": _NO_RETRY}
    if url.lower().startswith("https:"):
        arguments["ssl_context"] = _server_context(repository.root, options)
    proxy = proxy_for(url, options.get("proxy"))
    if proxy is None:
        return PoolManager(**arguments)
    if proxy.url.startswith("socks"):
        return _socks_pool(proxy.url, _proxy_login(repository, proxy, timeout), arguments)
    if proxy.url.startswith("https:"):
        arguments["proxy_ssl_context"] = _context(repository.root, options, "proxyssl")
        arguments.setdefault("ssl_context", arguments["proxy_ssl_context"])
    # Basic exposes the password, so it never replaces a method that hides it. The proxy may need no login.
    may_use_basic = options.get("proxyauthmethod", "").lower() not in ("digest", "negotiate", "ntlm")
    if may_use_basic and (login := _proxy_login(repository, proxy, timeout)):
        arguments["proxy_headers"] = {"Proxy-Authorization": basic_authorization(login)}
    return ProxyManager(proxy.url, **arguments)


def basic_authorization(login: Login) -> str:
    return f"Basic {b64encode(':'.join(login).encode(errors='surrogateescape')).decode()}"


def _extra_headers(lines: list[str]) -> HTTPHeaderDict:
    headers = HTTPHeaderDict()
    for line in lines:
        name, _, value = (part.strip() for part in line.partition(":"))
        if not line.replace("\t", " ").isprintable() or not name.isascii():
            raise SyncError("git's http.extraHeader is malformed. Give each as `Name: value` on one line.")
        if name and value:
            headers.add(name, value.encode().decode("latin-1"), combine=True)  # sent as UTF-8, as git does
    return headers


def _proxy_login(repository: Repository, proxy: Proxy, timeout: float) -> Login | None:
    """Return the proxy's login. Like git, ask the credential helper if there is a user but no password."""
    if proxy.password is not None:
        return Login(proxy.username, proxy.password)
    if not proxy.username:
        return None
    return login_for(repository, proxy.url.replace("://", f"://{quote(proxy.username, safe='')}@"), timeout)


def _socks_pool(url: str, login: Login | None, arguments: dict[str, Any]) -> PoolManager:
    if not find_spec("socks"):
        raise SyncError("A SOCKS proxy needs the PySocks package. Install it in vaultmem's environment.")
    from urllib3.contrib.socks import SOCKSProxyManager

    return SOCKSProxyManager(url, **(login._asdict() if login else {}), **arguments)


def _server_context(root: Path, options: dict[str, str]) -> ssl.SSLContext:
    if options.get("pinnedpubkey"):
        raise SyncError("Only the git program can check http.pinnedPubkey. Set http.sslCAInfo in its place.")
    if options.get("sslbackend") == "schannel" and not url_config.is_true(options.get("schannelusesslcainfo", "")):
        options = options | {"sslcainfo": ""}  # use Windows' own certificate store
    context = _context(root, options, "ssl")
    if options.get("sslversion") == "tlsv1.3":
        context.minimum_version = ssl.TLSVersion.TLSv1_3
    if "GIT_SSL_NO_VERIFY" in os.environ or not url_config.is_true(options.get("sslverify", "true")):
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
        urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
    return context


def _context(root: Path, options: dict[str, str], prefix: str) -> ssl.SSLContext:
    """Build a TLS context from the settings with `prefix`: `ssl` for the server, `proxyssl` for the proxy."""
    paths = (options.get(prefix + name) for name in ("cainfo", "capath", "cert", "key"))
    ca_file, ca_folder, certificate, key = (root / os.path.expanduser(path) if path else None for path in paths)
    # Not the default context, which from Python 3.13 on refuses company certificates that git accepts.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    try:
        if ca_file:
            context.load_verify_locations(ca_file)
        else:
            context.load_default_certs()
    except OSError:
        raise SyncError(
            f"{ca_file} is missing or holds no PEM certificate. Fix git's setting of the CA file."
        ) from None
    # Each file is loaded, because git may be built with GnuTLS, which needs no hashed names.
    for file in ca_folder.glob("*") if ca_folder else ():
        with suppress(OSError):
            context.load_verify_locations(file)
    try:
        if certificate:
            context.load_cert_chain(certificate, key, password="")  # without one, OpenSSL would prompt
    except OSError:
        raise SyncError(
            f"The client certificate {certificate} cannot be used. It and its key must be PEM files with no passphrase."
        ) from None
    return context
