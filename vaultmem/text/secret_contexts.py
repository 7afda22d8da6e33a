"""Find credentials of no known format by their context: a URL, a header, a command or an assignment."""

import binascii
import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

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


class Span(NamedTuple):
    kind: str
    start: int
    end: int


_AWS_SECRET = lazy(
    r"(?:_access_key|_ACCESS_KEY|AccessKey)[\"']?[ \t]*[:=][ \t]*[\"']?(?P<body>[A-Za-z0-9+/]{40})(?![\w+/])"
)
_URL_PASSWORD = lazy(r"://(?P<user>[^\s:/@\"'<>]{0,200}):(?P<body>[^\s/\"'`]{1,200})@(?=[\w\[])")
# A port or a tag, and then the end of the address: the `@` belongs to whatever comes next.
_PORT_AND_MORE = lazy(r"(?:\d{1,5}|\$\{?\w+\}?|port)(?:[?#]\w*=|[|,;)\]>*<]|[^\x00-\x7f]|#[a-z]+\Z|\\n)", re.I)
_PORT_FOR_SURE = lazy(r"\d+(?:\||[?#]\w+=|[,;][a-z.]+\Z)")  # even after a name that could be a user's
_HOST = lazy(r"localhost|\[.*|.*\..*")
_DIGEST = lazy(r"sha(?:256|384|512):")
_URL_TOKEN = lazy(r"://(?P<body>[\w-]{20,200}+)(?::(?:x-oauth-basic)?)?@(?=[\w\[])(?P<rest>[^\s\"'`]{0,200})", re.A)
_SENTRY_DSN = lazy(r"[^/]*/\d+(?![\w/])")  # public by design

# The patterns below are for text in lower case. Each starts with a literal, which the regex engine finds quickly.
_QUOTES = r"[\"'`*\\]{0,4}"
_ASSIGNED = (
    rf"(?P<close>{_QUOTES}\]?_{{0,2}})(?: \[(?:none|\*+\w{{4}})\])?"
    r"(?P<sign>[ \t]{0,40}(?::=|=>|[:=：|]|是|为|は)| is:? |>|[\"']?\s{1,40}value:| (?=[\"'`]?\S{16}))"
    rf"(?:[*_]{{1,2}} )?[ \t]{{0,40}}(?P<quote>{_QUOTES})(?P<body>[!#-&(-_a-~]{{4,1000}}+)"
)
_WEAK_SIGNS = (" ", " is ")  # a sentence has them too
_PASSWORDS = ("pass(?:word|wd|phrase)?", "pwd", "密[码碼]", "パスワード", "비밀번호")
_KEYS = ("key(?:_base|-data)?", "secret", "token", "auth", "密[钥鑰]", "令牌", "トークン", "キー")
_ASSIGNMENTS = [(name in _PASSWORDS, name[:1], lazy(f"(?P<name>{name}){_ASSIGNED}")) for name in _PASSWORDS + _KEYS]
_SECRET_KEY = lazy(
    r"(?:api|secret|access|private|auth|master|admin|app|application|account|service|role|client|signing_|encryption"
    r"|subscription|license|openai|anthropic|gemini|azure|functions)[ _.-]?\Z"
)
_LOOKUP_KEY = lazy(
    r"cache|primary|foreign|partition|sort|hash|range|row|object|file|s3|bucket|dedup|routing|unique|item|entity|project"
    r"|issue|message|content|resource|index|storage|kms|gpg|pgp|ssh|host"
)
_NOT_SECRET = lazy(
    r"public|publishable|anon|page|next|continuation|cursor|sync|csrf|xsrf|xsec|idempotency|cancel|lock|site|share(?!d)"
    r"|verification|hashed|encrypted|example|sample|dummy|fake|by\Z|com\Z"
)
_PUBLIC_VALUE = lazy(r"pk[_.-]|phc_|pub|sb_publishable_|ssh-|0x[0-9a-fA-F]{40}\Z|sha\d+[:-]|\d{4}-\d\d-\d\d")
_TOKEN = lazy(r"[\w+/=.~%:-]{16,}", re.A)
_ID = lazy(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{16,}|[0-9A-Z]{26}")
_API_ADDRESS = lazy(r"(?:://(?:[\w-]+\.)?(?:api|hooks?)\.|/api/v\d|/webhooks?\b)\S*\Z")
_SAMPLE_PASSWORD = lazy(
    r"pass|secret|example|change|test|dummy|your|12345|abc123|sha-?\d|argon2|pbkdf2|[bs]crypt|base64", re.I
)

_BEARER = lazy(r"bearer[ \t]{1,4}[\"'`]?(?P<body>[\w+/=.~-]{16,}+)", re.A)
_AUTHORIZATION = lazy(
    rf"authorization{_QUOTES}\]?[ \t]*[:=,|][ \t]*{_QUOTES}(?:[a-z-]{{3,12}} )?(?P<body>[\w+/=.~-]{{8,}}+)", re.A
)
_COMMANDS = [
    (word, lazy(rf"{word}{rest}(?P<body>[^\s\"'`]{{1,200}})"))
    for word, rest in (
        (
            "curl",
            r"\b(?:(?!curl |[|;&] )[^\n]|(?<=\\)\n){0,300}?"
            r"\s(?:-[a-z]{0,4}u ?|--(?:proxy-)?user[ =])[\"']?(?P<user>[^\s:]{0,99}):(?!//)",
        ),
        ("machine", r"\s{1,9}\S{1,200}\s{1,20}login\s{1,9}(?P<user>\S{1,200})\s{1,20}password[ \t]{1,9}\"?"),
        ("sshpass", r" -p ?[\"']?"),
        ("redis-cli", r"(?: [^\s|;&]{1,99}+){0,8}? -a [\"']?"),
        ("docker login", r"(?: [^\s|;&]{1,99}+){0,8}? (?:-p |--password[ =])[\"']?"),
        ("mysql", r"(?:dump|admin)?(?: [^\s|;&]{1,99}+){0,8}? -p[\"']?"),
    )
]


def in_urls(text: str) -> Iterator[Span]:
    for match in _URL_PASSWORD.finditer(text):
        user, password = match["user"], match["body"]
        if _DIGEST.match(text, match.end()) or user.startswith("[") or user == "anonymous" or "|" in user:
            continue
        if _PORT_AND_MORE.match(password) and (_HOST.fullmatch(user) or _PORT_FOR_SURE.match(password)):
            continue
        if _is_password(password, user):
            yield Span("password in a URL", *match.span("body"))


def aws_secrets(text: str) -> Iterator[Span]:
    if "ccess" in text or "CCESS" in text:
        for match in _AWS_SECRET.finditer(text):
            if not is_sample(match["body"]):
                yield Span("AWS secret key", *match.span("body"))


def labelled(text: str) -> Iterator[Span]:
    """Values that only a name, a header or an option marks as credentials."""
    lower = text.replace("İ", "I").lower()  # the only letter whose lower case is longer, which would shift offsets
    yield from _url_tokens(text)
    yield from _headers(text, lower)
    yield from _commands(text, lower)
    for is_password, initial, pattern in _ASSIGNMENTS:
        if initial in lower:
            yield from _assignments(text, pattern, lower, is_password=is_password)


def _url_tokens(text: str) -> Iterator[Span]:
    if "@" in text:
        for match in _URL_TOKEN.finditer(text):
            is_web = text.endswith(("http", "https"), 0, match.start())
            if is_web and _is_token(match["body"]) and not _SENTRY_DSN.match(match["rest"]):
                yield Span("token in a URL", *match.span("body"))


def _headers(text: str, lower: str) -> Iterator[Span]:
    for word, pattern in (("bearer", _BEARER), ("authorization", _AUTHORIZATION)):
        for match in pattern.finditer(lower) if word in lower else ():
            start = match.start("body")
            value = re.sub(r"(?<!\.)\.\Z", "", text[start : match.end()])  # a full stop, but no ellipsis
            if _is_login(value) if match[0].endswith(f"basic {match['body']}") else _is_token(value):
                yield Span("token in a header", start, start + len(value))


def _commands(text: str, lower: str) -> Iterator[Span]:
    for word, pattern in _COMMANDS:
        for match in pattern.finditer(lower) if word in lower else ():
            value = text[match.start("body") : match.end()]
            is_port = value.isdigit() and len(value) <= 5
            if not (is_port or match["body"] == match.groupdict().get("user")) and _is_password(value, ""):
                yield Span("password", *match.span("body"))


def _assignments(text: str, pattern: re.Pattern[str], lower: str, *, is_password: bool) -> Iterator[Span]:
    position = 0
    while match := pattern.search(lower, position):
        before = lower[max(match.start() - 100, 0) : match.start()]
        name_start = len(before.rstrip(" ").rstrip("abcdefghijklmnopqrstuvwxyz0123456789_.-"))
        lead, qualifier = before[:name_start], before[name_start:]
        start = match.start("body")
        value = _value(text[start : match.end()], match, lead)
        position = start + len(value)
        if _NOT_SECRET.search(qualifier) or _PUBLIC_VALUE.match(value):
            continue
        if is_password and _is_assigned_password(value, match, lead, qualifier):
            yield Span("password", start, position)
        elif not is_password and _is_assigned_key(value, match, lead, qualifier):
            yield Span("key or token", start, position)


def _value(word: str, match: re.Match[str], lead: str) -> str:
    """Strip the punctuation of the surrounding query, table, tag or sentence from a value."""
    if match["quote"].endswith(("'", '"', "`")):
        return word.removesuffix("\\")
    ends = r"[&#)]" if lead.endswith(("?", "&")) else r"[;|]|</|\\n|[&,]\w+[=:]"
    return re.split(ends, word, maxsplit=1)[0].rstrip(".,*)\\")


def _is_assigned_password(value: str, match: re.Match[str], lead: str, qualifier: str) -> bool:
    if len(value) > 200 or not _is_password(value, "") or _is_reference(value) or is_sample(value):
        return False
    is_parameter = match["sign"] == "=" and not qualifier and lead.rstrip(" ").endswith(("?", "&", ";"))
    if match["name"] == "pwd" and not lead.rstrip(" ").endswith(";") and not qualifier.endswith("_"):
        return False  # the working folder, or the code in a link to a meeting
    if match["name"] == "pass" and not qualifier.endswith(("_", "ssh")):
        return False
    if _looks_random(value) and len(value) >= 8 and not value.replace(".", "").isdigit():
        return True
    if match["sign"] in _WEAK_SIGNS or _SAMPLE_PASSWORD.search(value):
        return False
    if is_parameter and not lead.endswith(" "):
        return len(value) >= 6
    # Elsewhere a word with a number or a hyphen is more often a remark, such as `12-chars` or `bcrypt`.
    is_setting = "=" in match["sign"] or bool(match["quote"]) or qualifier.endswith("_")
    mixed = re.search(r"\d", value) and re.search(r"[a-z]", value) and (is_setting or re.search(r"[A-Z]", value))
    return len(value) >= 8 and bool(mixed)


def _is_assigned_key(value: str, match: re.Match[str], lead: str, qualifier: str) -> bool:
    name = match["name"]
    if name == "auth":  # as in .npmrc and Docker's config.json
        return _is_login(value)
    if name in ("key", "キー") and not _SECRET_KEY.search(qualifier):
        is_variable = match["sign"] == "=" and qualifier.endswith("_") and lead[-1:] not in ("?", "&")
        if not is_variable or _LOOKUP_KEY.search(qualifier):
            return False
    if not _is_token(re.sub(r"[!@#$^&*(),;?]", "", value) if _is_quoted_secret(value, match) else value):
        return False
    if name == "token" and not qualifier and lead.endswith(("?", "&")):
        return bool(_API_ADDRESS.search(lead))  # other links have one to show an image or a badge
    is_vague = match["sign"] in _WEAK_SIGNS or (name in ("token", "令牌", "トークン") and qualifier.endswith(" "))
    return not (is_vague and _ID.fullmatch(value)) or bool(_SECRET_KEY.search(qualifier)) or qualifier.startswith("--")


def _is_quoted_secret(value: str, match: re.Match[str]) -> bool:
    """Whether the value may hold any punctuation, as a web framework's secret key does."""
    return match["quote"].endswith(("'", '"')) and len(value) >= 32 and not _is_placeholder(value)


def _is_password(value: str, user: str) -> bool:
    is_sample_login = value == user or (user, value) == ("scott", "tiger")
    return not is_sample_login and not _is_placeholder(value) and not _is_placeholder(unquote(value))


def _is_token(value: str) -> bool:
    if not _TOKEN.fullmatch(value) or "..." in value or is_sample(value) or _PUBLIC_VALUE.match(value):
        return False
    head = value[:200]
    is_sequence = re.search(r"abcdefg|1234567|abc123|a1b2c3", head, re.I)
    is_unbroken = re.search(r"[A-Za-z0-9]{9}", head)  # unlike a name such as `model-2.5-72B-Int4`
    return (
        bool(is_unbroken) and _looks_random(head) and not (is_sequence or _is_placeholder(head) or _is_reference(head))
    )


def _is_login(value: str) -> bool:
    """Whether the value is `user:password` in base64."""
    try:
        login = binascii.a2b_base64(value + "==").decode()
    except ValueError:
        return _is_token(value)
    user, _, password = login.partition(":")
    if not (password and login.isprintable()):
        return _is_token(user if login.isprintable() else value)
    return _is_password(password, user) and password != "open sesame"  # the standard's own example


# Tell a real credential from what is written in its place: a variable, a placeholder, a sample or code.


def is_sample(value: str) -> bool:
    """Whether a value in a token's format is one from a manual."""
    return bool(_SAMPLE.search(value))


def _is_placeholder(value: str) -> bool:
    """Whether the value is a variable of some shell or template language, or a word such as `password`."""
    if (plain := _ESCAPE.sub("", value)) != value and _is_placeholder(plain):  # as a stored fact has it
        return True
    variable = _VARIABLE.fullmatch(value)
    if variable and not _looks_random(variable[1]):
        return True
    return bool(_PLACEHOLDER.fullmatch(value) or _TEMPLATE.fullmatch(value))


def _is_reference(value: str) -> bool:
    """Whether the value is code, a path or an address that leads to the credential, or is its hash."""
    if _REFERENCE.fullmatch(value):
        return True
    return bool(_CODE.fullmatch(value)) and not _looks_random(re.split(r"[(\[]", value)[0])


def _looks_random(value: str) -> bool:
    """Whether letters, digits and case alternate more often than they do in words and names."""
    pieces = _PIECES.findall(value)
    if _MIXED_WORD.search(value) or (len(value) >= 16 and value.isalnum() and _UNPRONOUNCEABLE.match(value)):
        return True
    return len(pieces) >= 5 and sum(map(len, pieces)) < 2.8 * len(pieces)
