"""The environment variables that a vaultmem server reads, for launchers that pass on only what they are told to."""

from vaultmem.settings.config import CHOICES, LIMITS

SETTINGS = (
    *(f"XDG_{kind}_HOME" for kind in ("CONFIG", "CACHE", "STATE")),
    *(f"VAULTMEM_{key.upper()}" for key in ("home", *LIMITS, *CHOICES)),
    # git, SSH and the keyring
    *(f"GIT_{name}" for name in ("CONFIG_GLOBAL", "CONFIG_SYSTEM", "CONFIG_NOSYSTEM", "AUTHOR_NAME", "AUTHOR_EMAIL")),
    *("GIT_SSH", "GIT_SSH_COMMAND", "SSH_AUTH_SOCK", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"),
    # hosts, proxies and TLS
    *(
        "GH_HOST",
        "GITLAB_HOST",
        "GH_CONFIG_DIR",
        "NO_PROXY",
        "no_proxy",
        "GIT_HTTP_PROXY_AUTHMETHOD",
        "SSL_CERT_FILE",
        "SSL_CERT_DIR",
    ),
    *(f"GIT_SSL_{name}" for name in ("CAINFO", "CAPATH", "CERT", "KEY", "NO_VERIFY", "VERSION")),
    *(f"GIT_PROXY_SSL_{name}" for name in ("CAINFO", "CERT", "KEY")),
    # where the embedding model is kept
    *("HF_HOME", "HF_HUB_CACHE", "HF_HUB_OFFLINE"),
)
PROXIES = ("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy")  # may hold a password
TOKENS = (
    *("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GITEA_TOKEN", "FORGEJO_TOKEN"),
    *("GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN", "VAULTMEM_RERANKER_KEY"),
)
