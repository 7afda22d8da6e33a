"""Find a model's files in a folder or in Hugging Face's cache, and download them when a person asks."""

import logging
import re
from functools import partial
from pathlib import Path

from vaultmem.base.timeouts import call_with_timeout
from vaultmem.errors import ConfigError

WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
TOKENIZER, POOLING = ("tokenizer.json",), ("1_Pooling/config.json",)

_CONNECT_SECONDS = 5.0


def is_folder(name: str) -> bool:
    return Path(name).expanduser().is_absolute() or not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name)


def find(name: str, choices: tuple[str, ...]) -> Path | None:
    """Return the first of these files of the model that is on this machine."""
    if is_folder(name):
        return next((file for choice in choices if (file := Path(name).expanduser() / choice).is_file()), None)
    from huggingface_hub import constants

    if not Path(constants.HF_HUB_CACHE, f"models--{name.replace('/', '--')}").is_dir():
        return None  # spares every command the rest of the library's import
    from huggingface_hub import try_to_load_from_cache

    found = (try_to_load_from_cache(name, choice) for choice in choices)
    return next((Path(file) for file in found if isinstance(file, str)), None)


def require(name: str, choices: tuple[str, ...]) -> Path:
    if file := find(name, choices):
        return file
    if is_folder(name):
        raise ConfigError(f"The model's folder {name} has no {choices[-1]}. Check the setting `semantic`.")
    raise ConfigError(f"The model {name} is not downloaded yet. `vaultmem index` fetches it.")


def is_present(name: str) -> bool:
    return all(find(name, choices) for choices in (WEIGHTS, TOKENIZER))


def download(name: str) -> bool:
    """Download the model, with a progress bar on a terminal. Returns False if there was no need."""
    if is_folder(name) or is_present(name):
        return False
    import huggingface_hub as hub
    from huggingface_hub.errors import HfHubHTTPError

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # or it prints each retry

    def exists(file: str) -> bool:
        try:
            return bool(hub.get_hf_file_metadata(hub.hf_hub_url(name, file), timeout=_CONNECT_SECONDS))
        except HfHubHTTPError as error:  # a mirror does not mark a missing file as the hub does
            if error.response.status_code in (403, 404):
                return False
            raise

    try:
        for choices in (POOLING, TOKENIZER, WEIGHTS):
            # Asked first, since a download retries for over a minute when there is no network.
            if file := next((one for one in choices if call_with_timeout(_CONNECT_SECONDS, partial(exists, one))), ""):
                hub.hf_hub_download(name, file)
    except Exception as error:  # the library's errors and its HTTP client's share no base class
        raise ConfigError(
            f"The model {name} cannot be downloaded ({type(error).__name__}), so memory is searched by words. "
            "Run `vaultmem index` when you are online, or set `semantic = false`."
        ) from None
    if not is_present(name):
        raise ConfigError(
            f"The hub gives no {WEIGHTS[-1]} or no {TOKENIZER[0]} for {name}, so memory is searched by words. "
            "Set `semantic` to an ONNX model, or to false."
        )
    return True
