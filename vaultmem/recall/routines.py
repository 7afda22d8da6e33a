"""Find the one routine that a request asks for, among those that apply in the caller's project."""

from collections.abc import Sequence
from typing import NamedTuple

from vaultmem.recall import matcher
from vaultmem.recall.policy import Request
from vaultmem.recall.source import Source, SourcePage
from vaultmem.text.types import Card


class Routine(NamedTuple):
    card: Card
    page: SourcePage


def asked_for(sources: Sequence[Source], request: Request) -> Routine | None:
    cards: list[tuple[Card, Source]] = []
    for source in sources:
        own = source.catalog.cards(source.applicable_keys(request.project) if request.project else ())
        known = {card.id for card, _ in cards}  # every vault has the built-in ones
        worth = (Card(*card) for card in matcher.worth_matching([list(card) for card in own], request.text))
        cards += [(card, source) for card in worth if card.id not in known]
    if not cards:
        return None
    from vaultmem.recall.matcher import match  # slow to import, and most requests name no routine

    best = match([card for card, _ in cards], request.text, request.folder)
    for card, source in cards:
        if card is best and (listing := source.catalog.listings([card.path]).get(card.path)):
            return Routine(card, page) if (page := source.load(listing)) else None
    return None
