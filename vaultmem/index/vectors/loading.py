"""Decide whether the model is on, and load the embedder, whose libraries are an optional extra."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import TYPE_CHECKING

from vaultmem.errors import ConfigError
from vaultmem.index.manager import Index
from vaultmem.index.vectors import download
from vaultmem.settings.config import UserConfig

if TYPE_CHECKING:
    from vaultmem.index.vectors.embedder import Embedder

_NEEDED = ("numpy", "onnxruntime", "tokenizers", "huggingface_hub")
_INSTALL = (
    'Install vaultmem with its extra on Python 3.11 to 3.14, as in `pipx install ".[semantic]"`, or remove the setting.'
)


def is_possible(user: UserConfig) -> bool:
    """Whether a model is allowed and its libraries are installed. Raises if the user asked for one and they are not."""
    missing = [name for name in _NEEDED if user.semantic and not find_spec(name)]
    if missing and user.semantic_required:
        raise ConfigError(f"`semantic` is set, but {missing[0]} is missing. {_INSTALL}")
    return bool(user.semantic) and not missing


def load_embedder(user: UserConfig, index: Index, on_backlog: Callable[[], None]) -> "Embedder | None":
    """Return None if the model is turned off, or is absent and was not asked for."""
    if not is_possible(user) or not (user.semantic_required or download.is_present(user.semantic)):
        return None
    try:
        from vaultmem.index.vectors.embedder import Embedder
    except ImportError as error:
        raise ConfigError(f"{error.name or 'A library'} cannot be loaded. {_INSTALL}") from None
    return Embedder(user.semantic, index, on_backlog)
