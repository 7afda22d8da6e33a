"""What kind of thing a prompt is: a client's notice, a command, a correction, or the user's words on a subject."""

import re

from vaultmem.base.regex import lazy
from vaultmem.text import command_patterns

_ELEMENT = lazy(r"(?s)\s*<([a-z]+(?:[-_][a-z]+)+)\b[^<>]*>.*?(?:</\1>|\Z)")  # such as task-notification
_NOTICE = lazy(
    r"\s*(?:\[Request interrupted|This session is being continued|Caveat: The messages below|Stop hook feedback"
    r"|\[SYSTEM NOTIFICATION|vaultmem: |Base directory for this skill)"
)
_PASTED = lazy(r"```.*?(?:```|\Z)|<([\w-]+)[^<>]*>.*?</\1>|^[ \t]*>[^\n]*", re.S | re.M)
_SENTENCE_END = lazy(r"(?<!e\.g\.)(?<!i\.e\.)(?<=[.!?])\s+|(?<=[。！？])|\n+")
_COMMAND_WORDS = 6
_COMPLAINTS = """is are was not won't can't doesn't isn't keeps fails failed failing hangs hanging crashes broke broken
    slow stuck error errors flaky again times"""

_NO = "no|nope|nah|wrong|nein|non|não|нет|いいえ|違う|不对|不是|아니요?"
NEVER = "never|nie|niemals|nunca|jamás|jamais|mai|nooit|aldrig|nigdy|никогда"
ALWAYS = "always|immer|stets|siempre|toujours|sempre|altijd|alltid|zawsze|всегда"
REMEMBER = r"remember|merke?|recuerda|retiens|souviens|lembre|ricorda|onthoud|zapamiętaj|запомни\w*"
UNSPACED_RULE = "记住|記住|以后|以後|总是|始终|永远|每次|必须|覚えて|常に|必ず|今後|絶対|기억|항상|절대|앞으로"
_UNSPACED_NO = "不要|不能|不准|不许|不得|不用|别|禁止|严禁|ないで|いけない|しない|だめ|ダメ|지 ?마|금지"
LEAD = r"(?:(?:please|and|also|but|ok|okay|btw|note|important|actually|again|wait|hey)\W+)*"
_CORRECTION = lazy(
    rf"^\W*{LEAD}(?:(?:{_NO})\s*[,.!，。、！—–-]|no (?:i|we|you|don|do|that|it|just|use)\b"
    rf"|(?:(?:we|you)(?: should| must)? )?(?:{NEVER}|{ALWAYS}|don.?t|do not|stop \w+ing)\b"
    r"|i (?:already )?(?:told you|said|asked you)|that.?s (?:not|wrong)|why did you|you (?:forgot|didn.?t|keep|broke)"
    rf"|(?:{REMEMBER})(?: to\b| that\b|[:,])|记住|不要|以后)|\b(?:from now on|remember (?:that|this)\W*$)",
    re.I,
)
_NEGATION = lazy(
    rf"\b(?:{NEVER}|not|no|none|nothing|nobody|cannot|dont|stop|avoid|quit|without|forbid\w*|ban(?:ned)?|block"
    rf"|instead of|rather than|nicht|kein\w*|pas|non|não|niet|geen|inte|не|нельзя)\b|n['’]t\b|{_UNSPACED_NO}",
    re.I,
)
_INTERJECTION = lazy(rf"^\W*(?:(?:{_NO})\s*[,.!，。、！—–-]+\s*)+|--[\w-]+", re.I)
_LASTING = lazy(
    rf"\b(?:{ALWAYS}|{REMEMBER}|rules?|pin|memor(?:y|i[sz]e)|in mind|from now|going forward|in (?:the )?future"
    r"|every time|each time|whenever|before|only|must|prefer|make sure|remind|we use|convention|regel|regla|règle"
    rf"|правило)\b|{UNSPACED_RULE}",
    re.I,
)
_PASSING = lazy(
    r"\b(?:yet|(?:for|right|just) now|today|this time|for the moment|for this (?:one|pr|task|change))\b", re.I
)
_QUESTION = lazy(r"(?!.*\b(?:(?:can|could|will|would) (?:you|we)|we can|why (?:did|do|are) you)\b).*[?？]\W*$", re.I)
_REPORTED = lazy(r"(?<!\bI )\b(?:says|claims|suggests|recommends|according to)\b", re.I)
_PHRASE_END = lazy(r"[,;:，；、(—]| - | (?:but|and then|then) | and (?=(?:always|use)\b)")


def typed_part(prompt: str) -> str:
    """Return the prompt without what its client has put before the user's words. Of a notice, nothing is left."""
    while element := _ELEMENT.match(prompt):
        prompt = prompt[element.end() :]
    return "" if _NOTICE.match(prompt) else prompt.strip()


def sentences(prompt: str) -> list[str]:
    """Return the sentences, other than those in a code block or a quotation."""
    return [part.strip() for part in _SENTENCE_END.split(_PASTED.sub(" ", prompt)) if part.strip()]


def own_statements(prompt: str) -> list[str]:
    """Return the sentences that could be a rule: no question, no report of what others say, and none only for now."""
    return [
        one
        for one in sentences(prompt)
        if not any(kind.search(one) for kind in (_REPORTED, _PASSING)) and not _QUESTION.match(one)
    ]


def by_polarity(text: str) -> tuple[str, str]:
    """Split a text into what it asks for and what it negates: "use pnpm" and "npm" of "use pnpm, not npm"."""
    wanted, negated = [], []
    for phrase in (phrase for sentence in _SENTENCE_END.split(text) for phrase in _PHRASE_END.split(sentence)):
        before, *after = _NEGATION.split(_INTERJECTION.sub(" ", phrase), maxsplit=1)
        if after and not (after[0].strip(" .!") and phrase.isascii()):  # in many languages the negation comes last
            before, after = "", [before, *after]
        wanted.append(before)
        negated += after
    return " ".join(wanted), " ".join(negated)


def is_simple_command(prompt: str) -> bool:
    """Whether it is a shell or slash command, or has no words. "docker build hangs" is a complaint, and is neither."""
    first, *rest = prompt.split() or ["/"]
    if len(rest) >= _COMMAND_WORDS and not first.startswith("/"):
        return first.startswith("!")
    is_plain = prompt.isascii() and "?" not in prompt and not set(prompt.lower().split()) & set(_COMPLAINTS.split())
    shell = is_plain and (first in command_patterns.COMMON_PROGRAMS or first.startswith(("$", "./")))
    return shell or first.startswith("!") or (first.startswith("/") and first.count("/") == 1)


def is_correction(prompt: str) -> bool:
    """Whether it opens as a correction or a standing instruction."""
    return bool(_CORRECTION.search(prompt[:600]))


def is_negated(sentence: str) -> bool:
    """The "No," of a reply and a flag such as --no-verify negate nothing."""
    return bool(_NEGATION.search(_INTERJECTION.sub(" ", sentence)))


def may_set_rule(prompt: str) -> bool:
    """Whether anything in it forbids, corrects or is meant to last. A plain request is for one time."""
    return bool(_LASTING.search(prompt) or is_negated(prompt) or is_correction(prompt))
