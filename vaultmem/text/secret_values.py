"""Tell a real credential from what is written in its place: a variable, a placeholder, a sample or code."""

import re

from vaultmem.base.regex import lazy

_SAMPLE = lazy(
    r"EXAMPLE|[xX*]{12}|0{20}|(?i:your[_-]?(?:api|key|token))"
    r"|\A(?:[a-z]{1,12}\d{0,2}[_-]){3,20}[a-z]{1,12}\Z|\A(?:[A-Z]{1,12}_){3,20}[A-Z]{1,12}\Z"
    r"|\ASflKxwRJSMeKKF2QT4fwpMeJf36POk6yJV|4eC39HqLyjWDarjtT1zdp7dc"  # of jwt.io, and of Stripe's manual
)
_PLACEHOLDER = lazy(
    r"(?:(?:my|your|the|an?|db|some|user|new|old|secret|strong|secure|api|app|access|auth|personal|admin|root|test"
    r"|example|sample|dummy|fake|insert|enter|github|gitlab|proxy|redis|mysql|postgres)[_-]?){0,4}"
    r"(?:pass(?:word|wd|phrase)?|pwd?|secret|token|key|pat|change[_-]?(?:me|it)|replace[_-]?me|redacted|example|test"
    r"|placeholder|hidden|masked|removed|todo|none|null|true|false|bar|x-oauth-basic)(?:[_-]?(?:goes[_-]?)?here)?"
    r"|[*x.…•_#?-]+|(?-i:_*[A-Z]+(?:_[A-Z]+)+_*|__\w+__)|(?:你的|您的)?(?:密码|密碼|令牌|密钥)|パスワード|비밀번호",
    re.I,
)
_TEMPLATE = lazy(
    r".*(?:[$#]\{|\$\(|\{\{|\{%|<%|\\\().*|[%<{\[(«＜【].*[%>}\])s»＞】]|&lt;.*|%[a-z]|\$\d|([!@+])[\w.]+\1"
    r"|[<{\[][A-Za-z_-]*"  # one that a space cut short
)
_VARIABLE = lazy(r"(?:\\?\$\$?(?:env[:.])?|:)([A-Za-z_][\w.]*)", re.I)
_CODE = lazy(r"[A-Za-z_][\w:>.-]*[(\[].*|[A-Za-z_]{2,}\d?(?:(?:\.|::|->|/)[A-Za-z_][\w-]*)+[!?]?|(?:~|\.\.?|)/[a-z.].*")
_REFERENCE = lazy(
    r"[a-z][a-z0-9+-]*:(?://|[a-z/]).*|\$(?:2[aby]|argon2\w*|[156y]|apr1|scrypt|pbkdf2[\w-]*)\$.*|ENC\[.*"
    r"|.*\.(?:json|pem|key|p12|txt|ya?ml|env|md)"
)
_ESCAPE = lazy(r"\\(?=[<$*_%\[])")
_PIECES = lazy(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_MIXED_WORD = lazy(r"\d[A-Za-z]+\d+[A-Za-z]+\d")
_UNPRONOUNCEABLE = lazy(r"(?=.*\d).*[b-df-hj-np-tv-xz]{5}", re.I)


def is_sample(value: str) -> bool:
    """Whether a value in a token's format is one from a manual."""
    return bool(_SAMPLE.search(value))


def is_placeholder(value: str) -> bool:
    """Whether the value is a variable of some shell or template language, or a word such as `password`."""
    if (plain := _ESCAPE.sub("", value)) != value and is_placeholder(plain):  # as a stored fact has it
        return True
    variable = _VARIABLE.fullmatch(value)
    if variable and not looks_random(variable[1]):
        return True
    return bool(_PLACEHOLDER.fullmatch(value) or _TEMPLATE.fullmatch(value))


def is_reference(value: str) -> bool:
    """Whether the value is code, a path or an address that leads to the credential, or is its hash."""
    if _REFERENCE.fullmatch(value):
        return True
    return bool(_CODE.fullmatch(value)) and not looks_random(re.split(r"[(\[]", value)[0])


def looks_random(value: str) -> bool:
    """Whether letters, digits and case alternate more often than they do in words and names."""
    pieces = _PIECES.findall(value)
    if _MIXED_WORD.search(value) or (len(value) >= 16 and value.isalnum() and _UNPRONOUNCEABLE.match(value)):
        return True
    return len(pieces) >= 5 and sum(map(len, pieces)) < 2.8 * len(pieces)
