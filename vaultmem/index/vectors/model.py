"""An ONNX embedding model, by Hugging Face name or folder."""

import json
import os
import re
import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vaultmem.base import appdata
from vaultmem.errors import ConfigError
from vaultmem.index.vectors import download

Vector = NDArray[np.float32]
_MAX_TOKENS = 256
_MAX_UNKNOWN = 0.15  # of a question's tokens
_OTHER_WORDS = re.compile("[\u0370-\u1dff]{3,}|[\u30a0-\u30ff]{3,}")  # in an alphabet other than Latin, or katakana
_MIN_LETTERS, _MAX_TOKENS_PER_LETTER = 6, 0.75


class Model:
    def __init__(self, name: str) -> None:
        """Load the model from a folder, or by name from Hugging Face's cache."""
        self._last_query: tuple[str, Vector] | None = None
        self._querying = threading.Lock()
        try:
            self._load(name)
            self.embed("A first text, to see that it works.")
        except ConfigError:
            raise
        except Exception as error:  # the three libraries share no base class
            cause = " ".join(str(error).split())[:120]
            raise ConfigError(f"The model {name} cannot be loaded ({cause}). Check the setting `semantic`.") from None

    def _load(self, name: str) -> None:
        weights, vocabulary = download.require(name, download.WEIGHTS), download.require(name, download.TOKENIZER)
        import onnxruntime
        import tokenizers

        tokenizer = tokenizers.Tokenizer.from_file(str(vocabulary))
        tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(max_length=_MAX_TOKENS)
        self._tokenizer: Any = tokenizer.compile()
        rare = set(self._tokenizer.encode("\U00013000").ids) - set(self._tokenizer.encode("").ids)
        self._unknown = rare if len(rare) == 1 else set()  # the id of an unknown token, unless it falls back on bytes
        options = onnxruntime.SessionOptions()
        options.log_severity_level, options.intra_op_num_threads = 4, min(os.cpu_count() or 1, 2)
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
        pooling = download.find(name, download.POOLING)  # few models have this file
        self._first_token = pooling is not None and json.loads(pooling.read_bytes()).get("pooling_mode_cls_token")
        self._is_e5 = bool(re.search(r"\be5\b", name.lower()))  # that family was trained with these prefixes
        self.identity = appdata.checksum(f"{weights.resolve()} {weights.stat().st_mtime_ns} {self._first_token}")

    def knows_the_script(self, text: str) -> bool:
        """Whether the tokenizer knows the text's script. An English model would give noise for Chinese."""
        ids = self._tokenizer.encode(text).ids
        if sum(map(self._unknown.__contains__, ids)) > _MAX_UNKNOWN * max(len(ids) - 2, 0):
            return False
        # It may have the letters of a script, and none of its words.
        words = _OTHER_WORDS.findall(text[:1000])
        if (letters := sum(map(len, words))) < _MIN_LETTERS:
            return True
        ids = self._tokenizer.encode(" ".join(words)).ids
        return self._unknown.isdisjoint(ids) and len(ids) - 2 <= _MAX_TOKENS_PER_LETTER * letters

    def embed_query(self, text: str) -> Vector:
        """Embed a query once, however many vaults are asked it."""
        with self._querying:
            if not self._last_query or self._last_query[0] != text:
                self._last_query = text, self.embed(text, is_query=True)
            return self._last_query[1]

    def embed(self, text: str, *, is_query: bool = False) -> Vector:
        """Embed one text. It takes no batch: a quantised model's result would depend on the rest of it."""
        prefix = ("query: " if is_query else "passage: ") if self._is_e5 else ""
        ids = np.array([self._tokenizer.encode(prefix + text[:4000]).ids], dtype=np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        try:
            return self._pooled(given)
        except Exception as error:  # onnxruntime's errors have no base class of their own
            raise ConfigError(
                f"The model failed ({' '.join(str(error).split())[:120]}). Check the setting `semantic`."
            ) from None

    def _pooled(self, given: dict[str, NDArray[np.int64]]) -> Vector:
        output = self._session.run(None, {wanted.name: given[wanted.name] for wanted in self._session.get_inputs()})[0][
            0
        ]
        vector: Vector = output if output.ndim == 1 else output[0] if self._first_token else output.mean(axis=0)
        return (vector / (np.linalg.norm(vector) or 1)).astype(np.float32)
