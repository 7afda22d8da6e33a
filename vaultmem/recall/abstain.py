"""Drop what is unlikely to be relevant, and everything if nothing is likely."""

from collections.abc import Sequence

from vaultmem.recall.candidate import Candidate
from vaultmem.recall.policy import Request, Thresholds
from vaultmem.recall.query import Query
from vaultmem.recall.relevance import Relevance

ESTIMATED = 5  # candidates; the rest are too far down to matter
_BY_GLOB = 0.9  # below a memory that names the file by its path
_NEAR_COSINE = 0.35
_RIVAL_SHARE = 0.9  # of the best score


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
        found.relevance = relevance.probability(found, needs.model) if found in topical else 0.0
        has_other_value = (clue or found in topical) and any(one.rules_out(said) for one in request.clues)
        if has_other_value:
            found.relevance = 0.0  # the estimate sees only that most words are the same
        if clue and (clue >= needs.best or clue > found.relevance):
            found.relevance, found.kept_because, found.quotes_error = max(clue, found.relevance), why, is_error
            found.holds_clue = True
            verbatim.append((clue, found))
        elif has_other_value:
            found.kept_because = "it quotes this error with another value"
        elif found in topical:
            held = f"the stems {', '.join(terms)}" if (terms := relevance.held_by(found)) else "no word of it"
            cosine = "" if found.cosine is None else f", its cosine is {found.cosine:.2f}"
            found.kept_because = f"it holds {held}{cosine}, and is {found.relevance:.0%} likely to be relevant"
        else:
            found.kept_because = f"it is not among the best {ESTIMATED}, and holds no error, file or symbol verbatim"
    first = [found for _, found in sorted(verbatim, key=lambda pair: -pair[0])]
    return first + [found for found in ranked if found not in first]
