"""Whether the user's words teach something that should last. Only a model can judge that, so these find candidates."""

from collections.abc import Iterator

from vaultmem.base.regex import lazy
from vaultmem.index import analysis
from vaultmem.recall import prompts
from vaultmem.recall.prompts import ALWAYS, LEAD, NEVER, REMEMBER, UNSPACED_RULE

_MAX_SENTENCE, _MAX_PROMPT = 300, 3000  # more was pasted, or written by a program
_LONG_PROMPT = 700  # a plan or a brief, which is full of instructions for its own task

_REPLY = r"(?:(?:no|nope|wrong|yes|yeah)\W+)*"
_FOR_GOOD = r"from now on|going forward|^in (?:the )?future|(?:every time|whenever) you|ab (?:jetzt|sofort)|désormais"
_NO_ORDER = r"(?! (?:mind|seen|saw|got|heard|had|been|the|a|an|same|\w+ed|\w+[^s]s)\b)"  # as in "always the same error"
_STANDING = lazy(
    rf"(?i)^{_REPLY}{LEAD}(?:(?:(?:we|you)(?: should| must)? |(?:make|be) sure (?:to|you) )?"
    rf"(?:{ALWAYS}|{NEVER})(?= ){_NO_ORDER}|do(?:n.?t| not) ever\b|remember(?: that\b|:)|i prefer\b"
    r"|we (?:don.?t |do not )?use\b.*(?:\bhere\b|, not\b|\bthis repo))"
    rf"|\b(?:{_FOR_GOOD})|以后[都请别不要]|从现在[起开]|永远不要|不要再|记住[，：:,]"
)
_EXCEPTION = lazy(r"(?i)(?:unless|except|but|only|otherwise|instead|use)\b")
# "Remember the last tab" is a task for the code.
_TO_REMEMBER = lazy(
    rf"(?i)(?:^{_REPLY}|[,;:—–-] |\b(?:and|can you|could you|(?:want|need|like) you to|you (?:should|must)) ){LEAD}"
    r"(?:remember(?:\W*$|[:,]| (?:that|this|it|i|we|you|my|our|never|always|to (?:always|never)|not to|for next)\b)"
    rf"|(?!remember)(?:{REMEMBER})\b|memori[sz]e (?:that|this)|keep (?:that|this) in mind"
    r"|don.?t forget (?:that|this)\b|make (?:that|this|it) a rule)"
    r"|\b(?:save|add|store|put|note)\b.{0,20} (?:(?:to|in) (?:your memory|vaultmem)\b|to (?:memory|the vault)\W*$)"
    r"|记住|記住|覚えて|기억해"
)
_CUE = lazy(
    rf"(?i)(?:^|[,;:—–-] |\b(?:and|but|so) ){LEAD}(?:(?:we|you) (?:should |must )?)?"
    rf"(?:(?:{ALWAYS}|{NEVER})\b{_NO_ORDER}|(?:don.?t|do not|let.?s not)\b(?! (?:worry|know|think|need|see|have|care))"
    r"|stop \w+ing|prefer\b|avoid\b|use\b|keep\b)"
    rf"|\b(?:{_FOR_GOOD}|remember|(?:i|we) (?:prefer|use|don.?t use|switched|moved to|explicitly|decided|agreed)"
    r"|(?:can|could) we (?:not|use|stick)|not (?:correct|right|what i)|(?:that|this)(?:.s| is) (?:wrong|incorrect)"
    r"|i (?:did not|didn.?t) (?:say|ask|tell)|(?:told|asked) you|(?:second|third|\dth) time|on purpose|intentional"
    r"|must|never|i said|why (?:did|are|do) you|not (?:allowed|supposed|how)|(?:next|each|every) time|rule"
    r"|you (?:should|need to|have to|keep|forgot)|i (?:don.t|do not) (?:want|like)|before (?:you|commit\w*|push\w*)"
    r"|convention|spelling|source of truth|everywhere|wherever|whenever|for every|make sure|(?:claude|agents)\.md"
    r"|should (?:be using|be only|always|never|only)|(?:is|are) (?:fine|ok|okay|allowed) now"
    rf"|no longer (?:use|need|want))\b|{UNSPACED_RULE}|^not\b"
)


def standing_instructions(prompt: str) -> Iterator[str]:
    """Yield the sentences that say outright that they are to last."""
    typed = prompts.typed_part(prompt)
    said = prompts.own_statements(typed) if len(typed) < 10 * _MAX_PROMPT else []
    said = [" ".join(one.split()).lstrip("-*• ") for one in said] if sum(map(len, said)) <= _MAX_PROMPT else []
    for sentence, following in zip(said, [*said[1:], ""], strict=False):
        is_marked = _STANDING.search(sentence) or (_is_bare(following) and _TO_REMEMBER.search(following))
        if is_marked and len(sentence) <= _MAX_SENTENCE and not (_is_bare(sentence) or sentence.endswith((":", "："))):
            yield f"{sentence} {following}" if _EXCEPTION.match(following) else sentence


def asks_to_remember(prompt: str) -> bool:
    return any(map(_TO_REMEMBER.search, prompts.own_statements(prompts.typed_part(prompt)[:_MAX_PROMPT])))


def may_teach(prompt: str, *, is_rejection: bool = False) -> bool:
    """Whether it looks like a correction or a standing instruction. `is_rejection`: it was typed to refuse a call."""
    typed = prompts.typed_part(prompt)
    if not typed or prompts.is_simple_command(typed):
        return False
    if asks_to_remember(typed) or any(standing_instructions(typed)):
        return True
    said = prompts.own_statements(typed) if len(typed) <= _LONG_PROMPT and not _is_short(typed) else []
    # With a question, or in a word or two, the user only steers the call that they refused.
    return bool(said) and (
        (is_rejection and "?" not in typed) or prompts.is_correction(said[0]) or any(map(_CUE.search, said))
    )


def _is_short(prompt: str) -> bool:
    return len(analysis.words(prompt)) < 3


def _is_bare(sentence: str) -> bool:
    """Whether it has next to no words of its own, as "Remember that" has not."""
    return sentence.isascii() and len(set(analysis.words(sentence)) - analysis.STOP_WORDS - {"please", "remember"}) < 2
