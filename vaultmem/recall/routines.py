"""Find the one routine that a request asks for, among those that apply in the caller's project."""

from collections.abc import Sequence
from typing import NamedTuple

from vaultmem.page.types import Card
from vaultmem.recall.policy import Request
from vaultmem.recall.source import Source, SourcePage
from vaultmem.triggers import prefilter


class Routine(NamedTuple):
    card: Card
    page: SourcePage


def asked_for(sources: Sequence[Source], request: Request) -> Routine | None:
    cards = []
    for source in sources:
        own = source.catalog.cards(source.applicable_keys(request.project) if request.project else ())
        cards += [
            (Card(*card), source) for card in prefilter.worth_matching([list(card) for card in own], request.text)
        ]
    if not cards:
        return None
    from vaultmem.triggers.matcher import match  # slow to import, and most requests name no routine

    best = match([card for card, _ in cards], request.text, request.folder)
    for card, source in cards:
        if card is best and (listing := source.catalog.listings([card.path]).get(card.path)):
            return Routine(card, page) if (page := source.load(listing)) else None
    return None
