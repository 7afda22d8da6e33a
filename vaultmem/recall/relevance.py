"""Estimate the probability that a passage bears on a request, by logistic regression on a few signals.

`python -m benchmarks.fit` prints the weights. The signals are shares and counts, which carry between vaults as raw BM25
scores do not.
"""

import math
from collections.abc import Mapping, Sequence

from vaultmem.base.regex import lazy
from vaultmem.index import analysis
from vaultmem.recall.candidate import Candidate
from vaultmem.recall.clues.files import BY_PATH
from vaultmem.recall.common_words import CONVERSATION, PROGRAMMING, foreign_filler, specificity
from vaultmem.recall.fusion import Meaning
from vaultmem.recall.lexical import Lexical, idf
from vaultmem.recall.policy import Request, Thresholds
from vaultmem.recall.prompts import is_negated
from vaultmem.recall.query import Query
from vaultmem.text import fields
from vaultmem.text.error_messages import ERROR, quoted_in

_MAX_TERMS = 300
_MIN_SIZE, _MAX_SIZE = 100, 5000  # passages: the range that the weights were fitted on
_FREQUENT = 0.1  # of the passages: the stop words of a language that has no list
_CHAT = frozenset({"you", "your", "me", "this", "that", "these", "it", "let", "lets", "please"})
# By the estimate, and by whether the embedding model is there. The estimates are:
# "asked": a query to recall is about what this vault holds;
# "related": a prompt is, and this passage is a fair guess;
# "answers": this very passage is the one that a prompt needs;
# "fact": the same for a fact. Hundreds may be on a prompt's subject, so it must also lead the others.
WEIGHTS: dict[tuple[str, bool], dict[str, float]] = {
    ("asked", False): {
        "bias": -6.42, "specific": 2.22, "known": 4.5, "size": -0.56, "held": 4.6, "title": 0.7, "fact": 1.66,
        "question": 1.96, "chat": -3.04,
    },
    ("asked", True): {
        "bias": -10.52, "specific": 4.36, "known": 3.29, "size": -0.53, "held": 2.48, "title": 0.45, "fact": 1.91,
        "question": 0.48, "chat": -2.23, "cosine": 10.87, "median": 10.95,
    },
    ("related", False): {
        "bias": -9.59, "specific": 2.82, "known": 3.45, "size": -0.77, "held": 5.25, "title": 1.78, "fact": 3.02,
        "share": 3.88,
    },
    ("related", True): {
        "bias": -12.23, "specific": 4.8, "known": 2.46, "size": -0.74, "held": 2.68, "title": 0.85, "fact": 2.42,
        "share": 1.52, "cosine": 15.57,
    },
    ("answers", False): {
        "bias": -6.17, "specific": 1.6, "known": 0.3, "size": -0.49, "held": 2.85, "title": 0.54, "fact": 1.72,
        "share": 5.13,
    },
    ("answers", True): {
        "bias": -8.13, "specific": 2.5, "known": -0.43, "size": -0.42, "held": 0.94, "title": 0.35, "fact": 1.46,
        "share": 3.9, "cosine": 10.63,
    },
    ("fact", False): {
        "bias": -5.34, "specific": 2.38, "share": 5.23, "lead": 2.66,
    },
    ("fact", True): {
        "bias": -6.88, "specific": 2.09, "share": 3.95, "lead": 1.91, "cosine": 6.46,
    },
}  # fmt: skip

ESTIMATED = 5  # candidates; the rest are too far down to matter
_BY_GLOB = 0.9  # below a memory that names the file by its path
_NEAR_COSINE = 0.35
_MAX_LEAD = 0.5  # as a share of its own score
_CAUTION = lazy(
    r"(?i)\b(?:always|needs?|only|because|before|after|unless|until|else|also|but|keep|careful|break\w*|bug|lost|slow"
    r"|generated|by hand|flaky|stale|wrong\w*)\b"
)
_RIVAL_SHARE = 0.9  # of the best score


class Relevance:
    def __init__(self, query: Query, lexical: Lexical, meaning: Meaning | None) -> None:
        vocabulary, self._median = lexical.vocabulary, meaning.median if meaning else 0.0
        self._origins, self._words = vocabulary.origins, query.weights.keys() & analysis.phrase_terms(query.text)
        size = max(vocabulary.size, _MIN_SIZE)
        counts = vocabulary.counts([*query.weights][:_MAX_TERMS])
        filler = foreign_filler(query.text)
        self._weights = {
            term: _length(term)
            * min(CONVERSATION if term in filler else specificity(term), PROGRAMMING if count > _FREQUENT * size else 1)
            for term, count in counts.items()
        }
        # An unknown term weighs no more than the rarest known one, or a small vault would never answer.
        self._rarities = {term: self._weights[term] * idf(max(count, 1), size) for term, count in counts.items()}
        total = sum(self._weights.values()) or 1
        self._of_request = {
            "bias": 1.0,
            "specific": total / (sum(map(_length, counts)) or 1),
            "known": sum(self._weights[term] for term, count in counts.items() if count) / total,
            "size": math.log(min(size, _MAX_SIZE)),
            "question": float(query.text.rstrip().endswith(("?", "？"))),
            "chat": min(sum(word in _CHAT for word in analysis.words(query.text[:2000])), 2) / 2,
        }

    @property
    def is_plain_question(self) -> bool:
        """Whether it is a question that does not refer to the conversation."""
        return bool(self._of_request["question"]) and not self._of_request["chat"]

    def held_by(self, candidate: Candidate) -> list[str]:
        return [term for term in dict.fromkeys(analysis.all_terms(_said_by(candidate))) if term in self._weights]

    def is_all_in(self, candidate: Candidate) -> bool:
        """Whether it holds every term of the query. Another form of a word, or its correction, counts."""
        held = set(analysis.all_terms(_said_by(candidate)))
        return held.union(*(self._origins.get(term, ()) for term in held)) >= self._words

    def signals(self, candidate: Candidate, among: Sequence[Candidate] = ()) -> dict[str, float]:
        runner_up = max((other.score for other in among if other is not candidate), default=0.0)
        held, in_title = self.held_by(candidate), set(analysis.all_terms(candidate.page.listing.title))
        found = self._of_request | {
            "held": math.log1p(sum(self._weights[term] for term in held)),
            "share": sum(self._rarities[term] for term in held) / (sum(self._rarities.values()) or 1),
            "title": math.log1p(sum(self._weights[term] for term in held if term in in_title)),
            "fact": float(candidate.chunk.is_entry),
            "lead": min(max(1 - runner_up / (candidate.score or 1), -_MAX_LEAD), _MAX_LEAD),
        }
        return found if candidate.cosine is None else found | {"cosine": candidate.cosine, "median": self._median}

    def probability(self, candidate: Candidate, model: str, among: Sequence[Candidate] = ()) -> float:
        return probability(self.signals(candidate, among), WEIGHTS[model, candidate.cosine is not None])


def probability(signals: Mapping[str, float], weights: Mapping[str, float]) -> float:
    return 1 / (1 + math.exp(-sum(weight * signals[name] for name, weight in weights.items())))


def _said_by(candidate: Candidate) -> str:
    return f"{candidate.page.listing.title}\n{candidate.chunk.section}\n{candidate.chunk.about}\n{candidate.words}"


def _length(term: str) -> float:
    """Return 1 for a word, and a quarter for a lone letter or digit, or a character or pair of an unspaced script."""
    return 0.25 if len(term) < (3 if term[0] >= "\u0e00" else 2) else 1


# Drop what is unlikely to be relevant, and everything if nothing is likely.


def for_asked(
    ranked: Sequence[Candidate], request: Request, query: Query, relevance: Relevance, needs: Thresholds
) -> float:
    """Return the probability that the reply holds something relevant. One that has all that was asked for does."""
    if request.entity or any(request.keywords) or request.types or query.dates:
        return 1.0
    for found in ranked[:ESTIMATED]:
        is_whole = "routine" in found.parts or relevance.is_all_in(found)
        found.relevance = 1.0 if is_whole else relevance.probability(found, "asked")
    # The estimate leans on words, and a paraphrase has none in common.
    if ((first := ranked[0]).cosine or 0) >= _NEAR_COSINE and not relevance.held_by(first):
        first.relevance = max(first.relevance, needs.best)
    return max(found.relevance for found in ranked[:ESTIMATED])


def is_sure(kept: Sequence[Candidate], relevance: Relevance, needs: Thresholds) -> bool:
    """Whether a hook may quote its best candidate, and not only point to it."""
    best, *others = kept
    if best.holds_clue:
        return best.relevance >= needs.sure
    has_rival = any(other.score >= _RIVAL_SHARE * best.score for other in others)
    return not has_rival and relevance.probability(best, "answers") >= needs.sure


def for_unasked(
    ranked: Sequence[Candidate], request: Request, relevance: Relevance, needs: Thresholds
) -> list[Candidate]:
    """Give each candidate its probability and reason, and return them with those that hold a clue first."""
    topical = [found for found in ranked if "verbatim" not in found.parts][:ESTIMATED]
    verbatim = []
    for found in ranked:
        said = f"{found.page.listing.title}\n{found.words}"
        by_glob = (_BY_GLOB, "one of its globs matches", False) if "glob" in found.parts else (0.0, "", False)
        clue, why, is_error = max([by_glob, *((*one.found_in(said), one.is_error) for one in request.clues)])
        model = "fact" if needs.fact and found.chunk.is_entry else needs.model
        found.relevance = relevance.probability(found, model, topical) if found in topical else 0.0
        has_other_value = bool(clue or found in topical) and any(one.rules_out(said) for one in request.clues)
        has_other_value |= needs.model == "answers" and not clue and found in topical and bool(quoted_in(found.words))
        if has_other_value:
            found.relevance = 0.0  # the estimate sees only that most words are the same
        if clue and not is_error and clue < BY_PATH and request.open_files and _only_describes(found):
            found.kept_because = "it is a guess that has no path of the file, and warns of nothing"
        elif clue and (clue >= needs.best or clue > found.relevance):
            found.relevance, found.kept_because, found.quotes_error = max(clue, found.relevance), why, is_error
            found.holds_clue = True
            verbatim.append((clue, found))
        elif has_other_value:
            found.kept_because = "it quotes another error, or this one with another value"
        elif needs.model == "answers" and _is_guess(found) and not ERROR.search(found.words):
            found.relevance, found.kept_because = 0.0, "it is a guess that tells of no error"
        elif found in topical:
            held = f"the stems {', '.join(terms)}" if (terms := relevance.held_by(found)) else "no word of it"
            cosine = "" if found.cosine is None else f", its cosine is {found.cosine:.2f}"
            found.kept_because = f"it holds {held}{cosine}, and is {found.relevance:.0%} likely to be relevant"
        else:
            found.kept_because = f"it is not among the best {ESTIMATED}, and holds no error, file or symbol verbatim"
    first = [found for _, found in sorted(verbatim, key=lambda pair: -pair[0])]
    return first + [found for found in ranked if found not in first]


def _only_describes(found: Candidate) -> bool:
    """Whether it is an agent's guess with no sign of a caution. The agent has just read the file itself."""
    words = found.words
    is_english = not analysis.STOP_WORDS.isdisjoint(analysis.words(words)) or words.isascii()
    return _is_guess(found) and is_english and not (is_negated(words) or ERROR.search(words) or _CAUTION.search(words))


def _is_guess(found: Candidate) -> bool:
    return found.chunk.is_entry and bool(fields.INFERRED.search(found.text))
