"""Ask a `/rerank` endpoint which passages answer a question."""

import json
import math
import os
import time
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

import urllib3

from vaultmem.base.timeouts import call_with_timeout
from vaultmem.errors import VaultError

_UNLIKELY, _MIN_SHARE = 0.001, 0.12  # a probability, and a share of the best
_BACKOFF_SECONDS = 60.0  # after a failure, so that not every recall waits for it
_TEI_BATCH = 32  # the most that it takes by default
_MAX_BYTES = 4_000_000


class Reranker:
    def __init__(self, url: str, model: str, seconds: float) -> None:
        self._url, self._model, self._seconds = url, model, seconds
        self._pool = _pool_for(url, seconds)
        self._retry_at, self._is_tei = 0.0, False

    def rerank(self, query: str, texts: list[str]) -> dict[int, float] | None:
        """Return the score of each text that is likely enough, by its place. None for a while after a timeout."""
        if time.monotonic() < self._retry_at:
            return None
        try:
            scores = _scores(call_with_timeout(self._seconds, lambda: self._ask(query, texts)), len(texts))
        except (TimeoutError, urllib3.exceptions.ReadTimeoutError):
            self._retry_at = time.monotonic() + _BACKOFF_SECONDS
            raise VaultError(
                f"The reranker took over {self._seconds} s. Raise reranker.timeout, or check it."
            ) from None
        except urllib3.exceptions.HTTPError as error:  # its text may repeat a key in the URL
            if type(error) is urllib3.exceptions.ConnectTimeoutError:
                self._retry_at = time.monotonic() + _BACKOFF_SECONDS
            raise VaultError("The reranker cannot be reached. Start it, or check reranker.url.") from None
        except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
            raise VaultError(
                "The reranker returned an unexpected response. Expected a list of {index, relevance_score}. "
                "Check reranker.url."
            ) from None
        least = max(_UNLIKELY, _MIN_SHARE * max(scores.values()))
        return {number: score for number, score in scores.items() if score >= least}

    def _ask(self, query: str, texts: list[str]) -> object:
        """Send the usual form. Hugging Face's TEI refuses it with 422, and gets its own from then on."""
        key = os.environ.get("VAULTMEM_RERANKER_KEY", "").strip()
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        if self._is_tei:
            request: dict[str, object] = {"query": query, "texts": texts[:_TEI_BATCH], "truncate": True}
        else:
            request = {"query": query, "documents": texts} | ({"model": self._model} if self._model else {})
        with self._pool.request("POST", self._url, json=request, headers=headers, preload_content=False) as response:
            status, body = response.status, response.read(_MAX_BYTES)
        if status == 422 and not self._is_tei:
            self._is_tei = True
            return self._ask(query, texts)
        if status != 200:
            self._is_tei = False
            raise VaultError(f"The reranker answered with status {status}. Check reranker.url and its key.")
        return json.loads(body)


def _pool_for(url: str, seconds: float) -> urllib3.PoolManager:
    """Use the system's HTTP proxy, but never for this machine. With no retries, no redirect is followed either."""
    target = urlsplit(url)
    is_direct = target.hostname in ("localhost", "127.0.0.1", "::1") or proxy_bypass(target.netloc)
    if is_direct or not (address := getproxies().get(target.scheme, "")).startswith(("http://", "https://")):
        return urllib3.PoolManager(retries=False, timeout=seconds)
    login = urllib3.make_headers(proxy_basic_auth=unquote(urlsplit(address).netloc.rpartition("@")[0]))
    return urllib3.ProxyManager(address, proxy_headers=login, retries=False, timeout=seconds)


def _scores(answer: object, count: int) -> dict[int, float]:
    """Read the scores as probabilities. Some servers send logits."""
    rows = answer.get("results", answer.get("data")) if isinstance(answer, dict) else answer
    if not isinstance(rows, list):
        raise TypeError
    scores = {row["index"]: float(row["relevance_score"] if "relevance_score" in row else row["score"]) for row in rows}
    if not scores or not all(
        type(number) is int and 0 <= number < count and math.isfinite(score) for number, score in scores.items()
    ):
        raise ValueError
    if all(0 <= score <= 1 for score in scores.values()):
        return scores
    return {number: 1 / (1 + math.exp(min(-score, 50))) for number, score in scores.items()}
