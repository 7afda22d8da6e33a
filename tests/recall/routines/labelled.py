"""Score the routine matcher on a file of model-labelled prompts."""

import tomllib
from pathlib import Path

from vaultmem.recall.matcher import match
from vaultmem.text.types import Card


def score(name):
    """The false fires and the missed triggers, then how many prompts should be silent and how many should fire."""
    data = tomllib.loads(Path(__file__).with_name(f"routines_{name}.toml").read_text(encoding="utf-8"))
    cards = [
        Card(
            card["id"],
            card["id"],
            card["title"],
            *(card.get(key, []) for key in ("trigger_phrases", "aliases", "cwd_hints")),
            [],
        )
        for card in data["cards"]
    ]
    false, missed = [], []
    for prompt in data["prompts"]:
        fired = match(cards, prompt["text"], prompt.get("cwd") or "/somewhere")
        if fired and fired.id != prompt["expect"]:
            false.append(prompt["text"])
        if prompt["expect"] and not (fired and fired.id == prompt["expect"]):
            missed.append(prompt["text"])
    triggers = sum(bool(prompt["expect"]) for prompt in data["prompts"])
    return false, missed, len(data["prompts"]) - triggers, triggers
