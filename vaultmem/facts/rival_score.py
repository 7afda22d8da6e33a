"""Estimate whether two facts are rivals: one contradicts or repeats the other, and is not merely related.

`python -m benchmarks.rivals --fit` prints the weights.
"""

import math
import re
from difflib import SequenceMatcher
from functools import cache, lru_cache
from typing import NamedTuple

from vaultmem.base.lines import code_spans
from vaultmem.base.regex import lazy
from vaultmem.index import analysis
from vaultmem.recall import prompts
from vaultmem.recall.common_words import CONVERSATION, specificity

# The log-odds from which `remember` names a fact for the agent to judge, and from which a pair is marked unasked.
NAMED, MARKED = -0.5, 1.8
# By whether the model is on. They are fitted among all the pairs of whole vaults, of which nearly none are rivals.
WEIGHTS: dict[bool, dict[str, float]] = {
    False: {
        "bias": 1.81,
        "overlap": 4.21,
        "within": -2.57,
        "unshared words": -2.88,
        "alternatives": 1.39,
        "related entities": 2.25,
        "same entity": 2.26,
        "names the other's entity": 0.57,
        "same form, other entity": -1.3,
        "same form": -2.92,
        "two changes": -2.41,
        "numbers, overlap": -1.2,
        "one has numbers": -0.68,
        "same unit": 1.08,
        "number and word differ": -2.97,
        "negated": 0.69,
        "negated, overlap": -1.29,
        "adds detail": -3.4,
        "tells of a change": 0.0,
        "universal": 0.93,
        "listing": -0.95,
        "contrast": -0.66,
    },
    True: {
        "bias": -0.67,
        "overlap": 1.53,
        "within": -3.98,
        "unshared words": -2.89,
        "alternatives": 1.43,
        "related entities": 0.77,
        "same entity": -0.28,
        "names the other's entity": -0.7,
        "same form, other entity": -3.35,
        "same form": -2.36,
        "two changes": -2.41,
        "numbers, overlap": -1.2,
        "one has numbers": -0.56,
        "same unit": 0.82,
        "number and word differ": -3.01,
        "negated": 1.19,
        "negated, overlap": -2.22,
        "adds detail": -3.21,
        "tells of a change": 0.5,
        "universal": 1.3,
        "listing": -0.69,
        "contrast": -1.51,
        "cosine": 4.18,
        "cosine with entities": 5.54,
    },
}

_REWORDED_WITH_SWAP, _REWORDED_BY_ADDING = 0.85, 0.65
_MAX_UNSHARED = 3
_MIN_COSINE, _UNRELATED = 0.25, 10.0
_NUMBER_WORDS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen twenty
    thirty forty fifty sixty ninety hundred thousand once twice half single hourly daily weekly monthly"""
_DIGITS = {word: str(number) for number, word in enumerate(_NUMBER_WORDS.split()[:16])}
_NUMBERS = rf"(?<![a-z])\d+(?:[.,:]\d+)*|\b(?:{'|'.join(_NUMBER_WORDS.split())})\b"
_NUMBER = lazy(_NUMBERS)
_NEGATION = lazy(
    r"\b(?:not|no|never|cannot|none|nothing|nobody|without|off|disabled|optional|forbidden|nicht|kein\w*|nie|nunca)\b"
    r"|n['’]t\b|[不没无别禁]"
)
_CHANGE = lazy(
    r"\b(?:now|instead|any ?more|no longer|replac\w+|switch\w+|moved|migrat\w+|upgrad\w+|dropp\w+|removed|since|only)\b"
)
_INSTRUCTION = lazy(r"(?:always|never|don.?t|do not|use|prefer|avoid|run|write|keep|add|make|ask|put) ")
_FRAME = frozenset(analysis.stems("always use prefer avoid instead rather don"))
_UNIVERSAL = lazy(r"\b(?:all|any|every|each|always|whatever|anything|everything)\b")
_LISTING = lazy(r"\b(?:also|too|as well|includes?|supports?|accepts?|can|offers?|has|needs?|maintains?)\b")
_UNIT = lazy(
    rf"(?:{_NUMBERS})[ -]?(?:(?P<time>m?s|secs?|seconds?|mins?|minutes?|h|hours?|days?|weeks?|months?|years?)"
    r"|(?P<size>[kmgt]i?b|\w*bytes?)|(?P<share>%|percent))(?!\w)"
)

Cosines = tuple[float, float]  # of the two texts that `for_model` gives

# Two facts that name different members of one of these are about different things.
CONTRASTS = """prod,production,staging,dev,development,local,locally,test,sandbox,ci,debug,release
    min,minimum,max,maximum,default read,write,connect,idle ios,android,web,desktop,mobile linux,windows,macos
    request,response,limit primary,secondary,replica access,refresh free,paid,pro,enterprise upload,download
    client,server inbound,outbound,incoming,outgoing"""
# And with these they give different answers to one question. A slash joins the names of one thing.
ALTERNATIVES = """postgres/postgresql,mysql,mariadb,sqlite,mongodb/mongo,dynamodb,oracle,cassandra,cockroachdb
    redis,memcached,valkey kafka,rabbitmq,sqs,nats,pulsar snowflake,bigquery,redshift,clickhouse,duckdb
    elasticsearch,opensearch,solr,meilisearch,algolia,typesense aws,gcp,azure,heroku,vercel,netlify,hetzner
    npm,pnpm,yarn,bun pip,poetry,uv,pipenv,conda maven,gradle,bazel,cmake,meson webpack,vite,rollup,esbuild,parcel
    jest,vitest,mocha pytest,unittest playwright,cypress,selenium black,ruff,flake8,pylint eslint,biome
    react,vue,svelte,angular,preact django,flask,fastapi,rails,express,fastify jenkins,circleci,travis,buildkite
    github,gitlab,bitbucket,gitea jira,linear,trello,asana slack,discord nginx,caddy,traefik,apache,haproxy
    terraform,pulumi,cloudformation docker,podman stripe,adyen,braintree datadog,prometheus,sentry,crashlytics
    python,java,kotlin,rust,golang,typescript,javascript,ruby,swift,php rest,graphql,grpc json,yaml,toml,xml,csv,parquet
    bcrypt,argon2/argon2id,scrypt,pbkdf2 mit,gpl,agpl,bsd bash,zsh,fish tabs,spaces rebase,squash camelcase,snake,kebab
    monday,tuesday,wednesday,thursday,friday,saturday,sunday hourly,daily/nightly,weekly,monthly,quarterly,yearly
    public,private sync/synchronous,async/asynchronous manual/manually,automatic/automatically
    required/mandatory,optional
    allowed/accepts/permitted,forbidden/rejected/banned/refused before,after ascending,descending highest,lowest
    mutable,immutable error,warning sensitive,insensitive"""

_PLAIN = ("before", "after", "error", "warning", "rest", "github", "json", "manual/manually")

Members = frozenset[tuple[int, str]]  # each with its group's number


class Statement(NamedTuple):
    entity: str  # empty for a fact that names none
    text: str


class _Reading(NamedTuple):
    tokens: tuple[str, ...]  # all stems, in order
    words: frozenset[str]  # the stems that carry meaning, without the entity's
    entity: frozenset[str]
    numbers: frozenset[str]
    units: frozenset[str]
    is_negated: bool
    is_universal: bool
    tells_change: bool
    is_listing: bool
    contrasts: Members
    alternatives: Members
    chosen: Members  # those of them that it does not negate
    subject: frozenset[str] | None  # of an instruction: its particular words, other than the alternatives


@lru_cache(20_000)  # each briefing compares the same facts again
def score(one: Statement, other: Statement, cosines: Cosines | None) -> float:
    """Return the log-odds of being rivals."""
    found = signals(one, other, cosines) if _share_a_subject(_read(one), _read(other)) else {}
    return sum(weight * found[name] for name, weight in WEIGHTS[bool(cosines)].items()) if found else -_UNRELATED


def may_be_marked(one: Statement, other: Statement) -> bool:
    """A quick test: they must have a word or a unit in common, and one must say little that the other does not."""
    a, b = _read(one), _read(other)
    if a.subject is not None and b.subject is not None:
        return _share_a_subject(a, b) and _may_clash(a, b)
    is_close = a.words & (b.words | b.entity) or b.words & a.entity or a.units & b.units or a.words == b.words
    return (
        bool(is_close or _differ(a.alternatives, b.alternatives))
        and min(len(a.words - b.words - b.entity), len(b.words - a.words - a.entity)) <= _MAX_UNSHARED
    )


def _share_a_subject(a: _Reading, b: _Reading) -> bool:
    """Two instructions on one page may be about anything, so their words must tell."""
    if a.subject is None or b.subject is None:
        return True
    return bool(
        a.subject & b.subject or {group for group, _ in a.alternatives} & {group for group, _ in b.alternatives}
    )


def _may_clash(a: _Reading, b: _Reading) -> bool:
    """Whether one instruction covers the other's case, and they differ in a choice, a number or a negation."""
    own_a, own_b = (one.subject or frozenset() for one in (a, b))
    if a.alternatives and b.alternatives:
        is_opposed = (
            _differ(a.chosen, b.chosen)
            or a.chosen & (b.alternatives - b.chosen)
            or b.chosen & (a.alternatives - a.chosen)
        )
        return not _cross(own_a, own_b) and bool(is_opposed or (own_a, a.chosen) == (own_b, b.chosen))
    return own_a == own_b or (not _cross(own_a, own_b) and (a.numbers, a.is_negated) != (b.numbers, b.is_negated))


def name_a_choice(one: str, other: str) -> bool:
    """Whether both texts name an answer to one question, as npm and yarn are. Plain words such as before do not."""
    groups = ({group for group, name in _members(ALTERNATIVES, text) if name not in _PLAIN} for text in (one, other))
    return bool(set.intersection(*groups))


def is_rewording(one: Statement, other: Statement) -> bool:
    """Whether they are the same in nearly the same words: no other number or code, no negation, and no word swapped."""
    a, b = _read(one), _read(other)
    if (a.numbers, a.is_negated) != (b.numbers, b.is_negated):
        return False
    if _cross(*(frozenset(code_spans(said.text)) for said in (one, other))):
        return False
    if _cross(a.entity, b.entity):  # then only a long sentence, which has a subject of its own, can be the same
        return _dice(a.words | a.entity, b.words | b.entity) >= _REWORDED_WITH_SWAP
    own_a, own_b = a.words - b.entity, b.words - a.entity
    # In a short sentence, one word for another is a different claim.
    least = _REWORDED_WITH_SWAP if _cross(own_a, own_b) else _REWORDED_BY_ADDING
    return own_a == own_b or _dice(own_a, own_b) >= least


def for_model(statement: Statement) -> tuple[str, str]:
    return statement.text, f"{statement.entity}: {statement.text}"


def signals(one: Statement, other: Statement, cosines: Cosines | None) -> dict[str, float]:
    """Return the signals, or none for a pair that has nothing in common."""
    a, b = sorted((_read(one), _read(other)), key=lambda reading: reading.tokens)
    own_a, own_b = a.words - b.entity, b.words - a.entity
    overlap, is_same_entity = _dice(own_a, own_b), a.entity == b.entity
    names_entity = not is_same_entity and bool(a.words & b.entity or b.words & a.entity)
    has_numbers, is_negated = bool(a.numbers and b.numbers), a.is_negated != b.is_negated
    has_alternative = _differ(a.alternatives, b.alternatives)
    shares_slot = is_same_entity and (
        has_alternative or a.units & b.units or not (own_a or own_b) or a.tokens[:1] == b.tokens[:1]
    )
    if not (cosines[1] >= _MIN_COSINE if cosines else overlap or names_entity or shares_slot):
        return {}
    matcher = SequenceMatcher(None, a.tokens, b.tokens, autojunk=False)
    aligned, changes = matcher.ratio(), [op[0] for op in matcher.get_opcodes() if op[0] != "equal"]
    within = len(own_a & own_b) / (min(len(own_a), len(own_b)) or 1)
    found = {
        "bias": 1,
        "overlap": overlap,
        "within": within,
        "unshared words": math.log1p(min(len(own_a - own_b), len(own_b - own_a))),
        "alternatives": has_alternative,
        "related entities": not is_same_entity and (a.entity <= b.entity or b.entity <= a.entity),
        "same entity": is_same_entity,
        "names the other's entity": names_entity,
        "same form, other entity": aligned * (not is_same_entity),
        "same form": aligned,
        "two changes": aligned * (changes.count("replace") >= 2),
        "numbers, overlap": has_numbers * overlap,
        "one has numbers": bool(a.numbers) != bool(b.numbers),
        "same unit": bool(a.units & b.units),
        "number and word differ": aligned >= 0.5 and has_numbers and a.numbers != b.numbers and _cross(own_a, own_b),
        "negated": is_negated,
        "negated, overlap": is_negated * overlap,
        "adds detail": (own_a < own_b or own_b < own_a) and not (is_negated or has_numbers),
        "tells of a change": a.tells_change or b.tells_change,
        "universal": a.is_universal or b.is_universal,
        "listing": a.is_listing + b.is_listing,
        "contrast": _differ(a.contrasts, b.contrasts),
    }
    found |= {"cosine": cosines[0], "cosine with entities": cosines[1]} if cosines else {}
    return {name: float(value) for name, value in found.items()}


@lru_cache(4096)
def _read(statement: Statement) -> _Reading:
    text, entity = statement.text.lower(), frozenset(analysis.phrase_terms(statement.entity))
    plain = analysis.words(_NEGATION.sub(" ", _NUMBER.sub(" ", text)))
    words = frozenset(analysis.stems(" ".join(set(plain) - analysis.STOP_WORDS))) - entity
    particular = frozenset(word for word in words - _parsed(ALTERNATIVES).keys() if specificity(word) > CONVERSATION)
    return _Reading(
        tokens=tuple(analysis.phrase_terms(_NUMBER.sub(lambda number: f" {re.sub('[.,:]', '', number[0])} ", text))),
        words=words,
        entity=entity,
        numbers=frozenset(_DIGITS.get(number, number) for number in _NUMBER.findall(text)),
        units=frozenset(found.lastgroup or "" for found in _UNIT.finditer(text)),
        is_negated=bool(_NEGATION.search(text)),
        is_universal=bool(_UNIVERSAL.search(text)),
        tells_change=bool(_CHANGE.search(text)),
        is_listing=bool(_LISTING.search(text)),
        contrasts=_members(CONTRASTS, f"{statement.entity} {text}"),
        alternatives=_members(ALTERNATIVES, text),
        chosen=_members(ALTERNATIVES, prompts.by_polarity(text)[0]),
        subject=particular - _FRAME if not entity or _INSTRUCTION.match(text) else None,
    )


def _cross(one: frozenset[str], other: frozenset[str]) -> bool:
    """Whether each has something that the other lacks."""
    return bool(one - other and other - one)


def _dice(one: frozenset[str], other: frozenset[str]) -> float:
    return 2 * len(one & other) / (len(one) + len(other) or 1)


# Groups of words that tell how two facts relate. Each group is a list with commas.


def _members(groups: str, text: str) -> Members:
    """Return the members of the groups that the text names."""
    known = _parsed(groups)
    return frozenset(known[stem] for stem in analysis.stems(text) if stem in known)


def _differ(one: Members, other: Members) -> bool:
    """Whether each has a member of some group that the other lacks."""
    return not {group for group, _ in one - other}.isdisjoint(group for group, _ in other - one)


@cache
def _parsed(groups: str) -> dict[str, tuple[int, str]]:
    numbered = ((number, member) for number, group in enumerate(groups.split()) for member in group.split(","))
    return {stem: (number, member) for number, member in numbered for stem in analysis.stems(member)}
