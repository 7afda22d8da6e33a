"""Find the standing instructions and the corrections in what a user typed."""

import re
from collections.abc import Iterator

from vaultmem.index import analysis

_MAX_PROMPT, _MAX_SENTENCE = 3000, 300  # more was pasted, or written by a program
_NOT_TYPED = re.compile(r"```.*?(?:```|\Z)|<([\w-]+)[^<>]*>.*?</\1>|^[ \t]*>[^\n]*|^\[Request interrupted", re.S | re.M)
_SENTENCE_END = re.compile(r"(?<!e\.g\.)(?<!i\.e\.)(?<=[.!?])\s+|(?<=[。！？])|\n+")
_LEAD = r"(?:(?:please|and|also|but|ok|okay|btw|note|important|no|nope|wrong|actually|again)\W+)*"
_STANDING = re.compile(
    rf"^{_LEAD}(?:(?:we|you)(?: should| must)? )?(?:always|never(?! mind))\b"
    rf"|^{_LEAD}(?:remember(?: to| that|:|,)|do(?:n.?t| not) ever|stop \w+ing)"
    rf"|^{_LEAD}i (?:prefer|(?:already )?told you)"
    r"|\b(?:from now on|going forward|(?:every time|whenever) you)\b"
    r"|\b(?:(?:make sure|be sure)(?: to| you)? (?:always|never))\b"
    rf"|^{_LEAD}in (?:the )?future\b|以后[都请别不要]|从现在[起开]|永远不要|不要再|记住[，：:,]",
    re.I,
)
_CORRECTION = re.compile(
    r"^(?:no|nope|wrong|actually)\W.*\b(?:use|uses|don.?t|do not|instead|should)\b"
    rf"|^{_LEAD}(?:(?:we )?use\b.*(?:, not\b|\binstead of\b|\brather than\b)|(?:we )?(?:don.?t|do not) use\b)",
    re.I,
)
_FOR_NOW = re.compile(r"\b(?:for now|this time|right now|just this once|yet)\b|[?？]\W*$", re.I)
_NEGATION = re.compile(r"\b(?:never|not|don.?t|stop)\b", re.I)
_FRAME = re.compile(
    rf"^{_LEAD}|\b(?:always|never|ever|don.?t|stop|please|remember|from now on|going forward|told)\b", re.I
)


def found_in(prompt: str) -> Iterator[str]:
    typed = _NOT_TYPED.sub("\n", prompt) if len(prompt) < 10 * _MAX_PROMPT else ""
    for sentence in _SENTENCE_END.split(typed) if len(typed) <= _MAX_PROMPT else ():
        sentence = " ".join(sentence.split()).lstrip("-*• ")
        is_rule = len(sentence) <= _MAX_SENTENCE and (_STANDING.search(sentence) or _CORRECTION.search(sentence))
        if is_rule and not _FOR_NOW.search(sentence) and len(_terms(sentence)) > 1:
            yield sentence


def same_instruction(sentence: str) -> str:
    """Return what two wordings of one instruction have in common. The order stays: "a, not b" is not "b, not a"."""
    return " ".join([*(["not"] if _NEGATION.search(sentence) else []), *_terms(sentence)])


def _terms(sentence: str) -> list[str]:
    words = analysis.words(_FRAME.sub(" ", sentence))
    return analysis.stems(" ".join(word for word in words if word not in analysis.STOP_WORDS))
