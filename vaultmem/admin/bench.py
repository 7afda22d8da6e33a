"""`bench`: score recall on questions whose answers are known."""

import json
import statistics
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from vaultmem import validation
from vaultmem.admin import indexing
from vaultmem.base import tokens
from vaultmem.context import recall
from vaultmem.errors import InvalidInputError
from vaultmem.replies import recall as recall_replies
from vaultmem.replies.text import listed
from vaultmem.results.pages import BenchResult
from vaultmem.results.recall import RecallResult
from vaultmem.store import lookup
from vaultmem.store.store import Store
from vaultmem.store.vaults import Vaults
from vaultmem.text import names
from vaultmem.text.encoding import text_of

_FILE_BYTES = 16 * 1024 * 1024
_EXAMPLE = '{"question": "Why Postgres?", "pages": ["decisions/Queues.md"], "evidence": ["one less service"]}'


class Case(NamedTuple):
    question: str
    pages: list[str]
    evidence: list[str]


class _Score(NamedTuple):
    rank: int  # of the first right page; 0 if none came
    pages_found: float  # their share among the first five
    evidence: float | None
    tokens: int
    wiki_tokens: int


def read_cases(file: Path, vault_name: str, only: str | None) -> list[Case]:
    """Read the questions. A file for several vaults needs `only`, unless the vault's folder is named as one of them."""
    by_vault: dict[str, list[Case]] = {}
    with file.open("rb") as stream:
        data = validation.read_at_most(stream, _FILE_BYTES, f"{file} is larger than the limit of 16 MiB. Split it.")
    for number, line in enumerate(text_of(data).split("\n"), 1):
        try:
            if line.strip():
                row = json.loads(line)
                case = Case(row["question"].strip(), _texts(row["pages"]), _texts(row.get("evidence") or []))
                if not (case.question and case.pages):
                    raise ValueError
                by_vault.setdefault(str(row.get("vault") or ""), []).append(case)
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise InvalidInputError(
                f"{file}, line {number}: a line must be one JSON object with a question and its pages: {_EXAMPLE}"
            ) from None
    if not by_vault:
        raise InvalidInputError(f"{file} holds no question. Write one a line, as in {_EXAMPLE}")
    chosen = only or (next(iter(by_vault)) if len(by_vault) == 1 else vault_name)
    if only and list(by_vault) == [""]:
        raise InvalidInputError(f"No line of {file} names a vault. Leave out --only.")
    if chosen not in by_vault:
        raise InvalidInputError(f"{file} has questions for {listed(list(by_vault), 10)}. Choose one with --only.")
    return by_vault[chosen]


def _texts(value: str | list[str]) -> list[str]:
    return [text.strip() for text in ([value] if isinstance(value, str) else value) if text.strip()]


def bench(
    vaults: Vaults,
    cases: list[Case],
    budget: int,
    preamble: str,
    count: Callable[[str], int] = tokens.count,
) -> BenchResult:
    """Score recall. `preamble` is what every session is told before it asks anything."""
    store = vaults.stores[0]
    for one in vaults.stores:  # if embedding fails, the first recall says why
        indexing.index(one, embed=True, download=store.user.semantic_required)
    scores: list[_Score] = []
    notes: list[str] = []
    missing: dict[str, None] = {}
    for number, case in enumerate(cases, 1):
        paths = {name: next(filter(None, (_path_of(one, name) for one in vaults.stores)), None) for name in case.pages}
        missing |= {name: None for name, path in paths.items() if not path}
        result = recall.recall(vaults, case.question, budget=budget)
        right = list(dict.fromkeys(path or name for name, path in paths.items()))
        first = next(
            filter(None, (one.worktree.read(path) for path in paths.values() if path for one in vaults.stores)), None
        )
        scores.append(
            _score(
                result,
                right,
                case.evidence,
                count(recall_replies.recall(replace(result, notes=[]))),
                count(text_of(first or b"")),
            )
        )
        notes += result.notes
        if store.call.progress:
            store.call.progress("Asking", number, len(cases))
    if len(missing) == len({name for case in cases for name in case.pages}):
        raise InvalidInputError(
            f"The vault has none of the questions' pages, such as {next(iter(missing))!r}. Check --vault."
        )
    notes += [f"Not in the vault, so counted as missed: {listed(list(missing), 5)}"] if missing else []
    listings = [listing for one in vaults.stores for listing in one.catalog.recent(10**9)]
    index_page = "".join(f"- [[{names.name_of(listing.path)}]]\n" for listing in listings)
    evidence = [score.evidence for score in scores if score.evidence is not None]

    def mean(of: Callable[[_Score], float]) -> float:
        return round(statistics.fmean(map(of, scores)), 4)

    return BenchResult(
        questions=len(cases),
        budget=budget,
        hit_at_1=mean(lambda score: score.rank == 1),
        hit_at_5=mean(lambda score: 0 < score.rank <= 5),
        all_pages_at_5=mean(lambda score: score.pages_found == 1),
        recall_at_5=mean(lambda score: score.pages_found),
        mrr=mean(lambda score: score.rank and 1 / score.rank),
        evidence=round(statistics.fmean(evidence), 4) if evidence else None,
        reply_tokens=round(mean(lambda score: score.tokens)),
        longest_reply=max(score.tokens for score in scores),
        session_tokens=count(preamble) + round(mean(lambda score: score.tokens)),
        wiki_tokens=count(index_page) + round(mean(lambda score: score.wiki_tokens)),
        misses=[case.question for case, score in zip(cases, scores, strict=True) if not 0 < score.rank <= 5],
        notes=notes,
    )


def _path_of(store: Store, name: str) -> str | None:
    return name if store.catalog.listings([name]) else lookup.find_page(store, name)


def _score(result: RecallResult, right: list[str], evidence: list[str], size: int, wiki_size: int) -> _Score:
    """Score one reply. Only pages with a passage in it count; a name under Related does not."""
    pages = list(dict.fromkeys(passage.path for passage in result.passages))
    rank = next((place for place, path in enumerate(pages, 1) if path in right), 0)
    text = " ".join(" ".join(passage.text for passage in result.passages).split())
    held = statistics.fmean(" ".join(wanted.split()) in text for wanted in evidence) if evidence else None
    return _Score(rank, len(set(right) & set(pages[:5])) / len(right), held, size, wiki_size)
