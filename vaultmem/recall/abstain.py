"""Decide whether the best passage is sure enough to show unasked. It goes by shares, which carry between vaults."""

import math
from collections.abc import Sequence

from vaultmem.index import analysis
from vaultmem.recall.candidate import Candidate
from vaultmem.recall.expansion import Vocabulary, idf
from vaultmem.recall.policy import Thresholds

_CHATTER = "please pls thanks ok okay hey tell know remember remind recall let lets want need help many much way"
_MAX_TERMS = 300


def judge(ranked: Sequence[Candidate], text: str, vocabulary: Vocabulary, needs: Thresholds) -> tuple[bool, str]:
    """Return whether the first candidate meets the thresholds, and the figures as a sentence."""
    chatter, best = analysis.phrase_terms(_CHATTER), ranked[0]
    terms = [term for term in analysis.query_terms(text) if term not in chatter][:_MAX_TERMS]
    # An unknown term weighs no more than the rarest known one, or a small vault would never answer.
    weights = {term: idf(max(count, 1), vocabulary.size) for term, count in vocabulary.counts(terms).items()}
    said = f"{best.page.listing.title}\n{best.chunk.section}\n{best.chunk.about}\n{best.words}"
    held = [term for term in dict.fromkeys(analysis.all_terms(said)) if term in weights]
    count, share = _count(held), sum(weights[term] for term in held) / (sum(weights.values()) or 1)
    rival = max((other.parts.get("passage", 0) for other in ranked if other.page is not best.page), default=0)
    lead = best.parts.get("passage", 0) / rival if rival else math.inf
    if count >= needs.terms:
        is_sure = share >= needs.share_without_lead or (share >= needs.share and lead >= needs.lead)
    else:
        is_question = text.rstrip().endswith(("?", "？"))
        is_sure = is_question and count >= 2 and share >= needs.share_of_short_question and lead >= needs.lead
    against = f"scores {lead:.2f} times the next page" if rival else "has no rival"
    return is_sure, (
        f"it holds {count:g} of the query's terms ({', '.join(held) or 'none'}) and {share:.0%} of their weight, and "
        f"{against}. Required: {needs.terms} terms, {needs.share:.0%} of the weight, and a lead of {needs.lead}"
    )


def _count(terms: list[str]) -> float:
    """Count the terms. A lone letter or digit counts a quarter, as does a character or pair of an unspaced script."""
    return sum(0.25 if len(term) < (3 if term[0] >= "\u0e00" else 2) else 1 for term in terms)
