"""Which proxy git would use for a URL."""

import ipaddress
import os
import re
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from vaultmem.errors import SyncError

_SCHEMES = ("http", "https", "socks4", "socks4a", "socks5", "socks5h")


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
