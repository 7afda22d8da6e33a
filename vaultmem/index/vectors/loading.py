"""Load the embedder, whose libraries are an optional extra."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import TYPE_CHECKING

from vaultmem.errors import ConfigError
from vaultmem.index.manager import Index

if TYPE_CHECKING:
    from vaultmem.index.vectors.embedder import Embedder

_NEEDED = ("numpy", "onnxruntime", "tokenizers", "huggingface_hub")
_INSTALL = 'Install vaultmem with its extra, as in `pipx install ".[semantic]"`, or remove the setting.'


def load_embedder(model: str, index: Index, on_backlog: Callable[[], None]) -> "Embedder":
    try:
        if missing := [name for name in _NEEDED if not find_spec(name)]:
            raise ImportError(name=missing[0])
        from vaultmem.index.vectors.embedder import Embedder
    except ImportError as error:
        raise ConfigError(f"`semantic` is set, but {error.name or 'a library'} is missing. {_INSTALL}") from None
    return Embedder(model, index, on_backlog)
