"""Find credentials by their format, in any context.

Users' allow lists hold fingerprints, which are made of a pattern's `body` group, or of its whole match if it has none.
So what an existing pattern captures must not change. Give a new pattern no `body`: a token then has the same
fingerprint as when it is found as a URL's password.
"""

import re
from collections.abc import Iterator

from vaultmem.base.regex import lazy

_ALNUM = "[A-Za-z0-9]"
_HEX = "[0-9a-fA-F]"
_BASE64 = "[A-Za-z0-9+/=]"
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_END = "(?![A-Za-z0-9])"

# The kind, its prefixes, and what follows them.
_PREFIXED = (
    # Code hosts and CI
    ("GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", rf"(?P<body>{_ALNUM}{{36,255}})"),
    ("GitHub token", "github_pat_", r"(?P<body>\w{22,255})"),
    ("GitLab token", "glpat- gldt- glrt- glptt-", r"(?P<body>[\w-]{20,}(?:\.\w+){0,99})"),
    ("GitLab token", "glcbt- glft- glffct- glimt- glagent- gloas- glsoat- glrtr- glwt- GR1348941", r"[\w-]{20,}"),
    ("Atlassian token", "ATATT3 ATCTT3", r"[\w=-]{100,}"),
    ("Bitbucket token", "ATBB BBDC-", rf"{_BASE64}{{28,}}"),
    ("CircleCI token", "CCIPAT_ CCIPRJ_", r"\w{40,}"),
    ("Buildkite token", "bkua_ bkct_", r"[\w.-]{40,}"),
    ("Sourcegraph token", "sgp_", r"\w{40,}"),
    ("SonarQube token", "squ_ sqp_ sqa_", rf"{_HEX}{{40}}"),
    # AI
    ("Anthropic key", "sk-ant-", r"(?P<body>[\w-]{32,})"),
    ("API key", "sk-proj- sk-svcacct- sk-admin- sk-or-v1-", r"(?P<body>[\w-]{32,})"),
    ("API key", "sk-", rf"(?P<body>{_ALNUM}{{32,}})"),
    ("API key", "sk-None- sk-service- sk-kimi- sk-lf-", r"[\w-]{32,}"),
    ("API key", "sk_", rf"{_ALNUM}{{40,}}"),
    ("Hugging Face token", "hf_", rf"(?P<body>{_ALNUM}{{34,}})"),
    ("Hugging Face token", "api_org_", rf"{_ALNUM}{{34,}}"),
    ("Groq key", "gsk_", rf"{_ALNUM}{{40,}}"),
    ("xAI key", "xai-", rf"{_ALNUM}{{60,}}"),
    ("Perplexity key", "pplx-", rf"{_ALNUM}{{40,}}"),
    ("Replicate token", "r8_", rf"{_ALNUM}{{35,}}"),
    ("Cerebras key", "csk-", rf"{_ALNUM}{{40,}}"),
    ("Fireworks key", "fw_", rf"{_ALNUM}{{22,}}"),
    ("Together key", "tgp_v1_", r"[\w-]{40,}"),
    ("NVIDIA key", "nvapi-", r"[\w-]{60,}"),
    ("Pinecone key", "pcsk_", r"\w{50,}"),
    ("LangSmith key", "lsv2_pt_ lsv2_sk_", r"\w{32,}"),
    ("LlamaCloud key", "llx-", rf"{_ALNUM}{{44,}}"),
    ("Tavily key", "tvly- tvly-dev- tvly-prod-", rf"{_ALNUM}{{30,}}"),
    ("Jina key", "jina_", r"[\w-]{56,}"),
    ("Weights & Biases key", "wandb_v1_", r"\w{60,}"),
    ("Amazon Bedrock key", "ABSK bedrock-api-key-", rf"{_BASE64}{{100,}}"),
    # Clouds and databases
    ("AWS access key", "AKIA ASIA", rf"(?P<body>[A-Z0-9]{{16}}){_END}"),
    ("AWS session token", "IQoJb3JpZ2lu FwoGZXIvYXdz", rf"{_BASE64}{{100,}}"),
    ("Google API key", "AIza", r"(?P<body>[\w-]{35})"),
    ("Google client secret", "GOCSPX-", r"(?P<body>[\w-]{24,})"),
    ("Google OAuth token", "ya29. ya29.c. 1//0", r"[\w-]{40,}"),
    ("Azure storage key", "AccountKey=", r"(?P<body>[A-Za-z0-9+/]{86}==)"),
    ("Alibaba Cloud access key", "LTAI", rf"{_ALNUM}{{16,20}}{_END}"),
    ("Tencent Cloud access key", "AKID", rf"{_ALNUM}{{32}}{_END}"),
    ("DigitalOcean token", "doo_v1_ dop_v1_ dor_v1_", r"(?P<body>[0-9a-f]{64})"),
    ("Cloudflare token", "cfut_ cfat_ cfk_", rf"{_ALNUM}{{40,}}"),
    ("Heroku key", "HRKU-", r"[\w-]{36,}"),
    ("Fly.io token", "fo1_ fm1a_ fm1r_ fm2_", r"[\w+/=-]{43,}"),
    ("Netlify token", "nfp_ nfc_ nfo_ nfu_", rf"{_ALNUM}{{36,}}"),
    ("Vercel token", "vcp_ vci_ vca_ vcr_ vck_", rf"{_ALNUM}{{40,}}"),
    ("Vercel token", "vercel_blob_rw_", r"\w{30,}"),
    ("Render key", "rnd_", rf"{_ALNUM}{{26,}}"),
    ("Supabase key", "sbp_ sbp_v0_ sbp_oauth_", rf"{_ALNUM}{{40,}}"),
    ("Supabase key", "sb_secret_", r"[\w-]{22,}"),
    ("PlanetScale token", "pscale_tkn_ pscale_pw_ pscale_oauth_", r"[\w=-]{32,}"),
    ("Neon key", "napi_", rf"{_ALNUM}{{60,}}"),
    ("Aiven password", "AVNS_", r"[\w-]{19,}"),
    ("Databricks token", "dapi", rf"{_HEX}{{32}}(?:-\d)?{_END}"),
    ("Pulumi token", "pul-", rf"{_HEX}{{40}}"),
    ("OpenShift token", "sha256~", r"[\w-]{43}"),
    ("Tailscale key", "tskey-", r"[a-z]+-(?P<body>\w+-\w{20,})"),
    # Stores of secrets
    ("HashiCorp Vault token", "hvs.", r"(?P<body>[\w-]{24,})"),
    ("HashiCorp Vault token", "hvb. hvr.", r"[\w-]{24,}"),
    ("Doppler token", "dp.pt. dp.st. dp.sa. dp.ct. dp.scim. dp.audit.", rf"(?:[\w-]{{2,35}}\.)?{_ALNUM}{{40,}}"),
    ("1Password token", "ops_eyJ", r"[\w+/=-]{100,}"),
    ("age key", "AGE-SECRET-KEY-1", r"(?P<body>[A-Z0-9]{58})"),
    # Packages
    ("npm token", "npm_", rf"(?P<body>{_ALNUM}{{36,}})"),
    ("PyPI token", "pypi-AgE", r"(?P<body>[\w-]{50,})"),
    ("RubyGems key", "rubygems_", rf"{_HEX}{{48}}"),
    ("NuGet key", "oy2", rf"[a-z0-9]{{43}}{_END}"),
    ("Clojars token", "CLOJARS_", rf"{_ALNUM}{{60}}"),
    ("Docker token", "dckr_pat_", r"(?P<body>[\w-]{24,})"),
    ("Docker token", "dckr_oat_", r"[\w-]{24,}"),
    ("JFrog token", "AKCp cmVmdGtu", rf"{_ALNUM}{{56,}}"),
    # Chat and mail
    ("Slack token", "xoxa- xoxb- xoxe- xoxp- xoxr- xoxs-", r"(?P<body>\d+-[A-Za-z0-9-]{10,})"),
    ("Slack token", "xapp-", r"(?P<body>\d-[A-Za-z0-9-]{20,})"),
    ("Slack token", "xoxc- xoxd-", r"[\w%+/=-]{40,}"),
    ("Slack webhook", "hooks.slack.com/services/", rf"T\w+/B\w+/(?P<body>{_ALNUM}{{20,}})"),
    ("Slack webhook", "hooks.slack.com/workflows/ hooks.slack.com/triggers/", r"[\w/]{40,}"),
    ("Discord webhook", "discord.com/api/webhooks/ discordapp.com/api/webhooks/", r"\d+/[\w-]{60,}"),
    ("Teams webhook", "webhook.office.com/webhookb2/", r"[\w@-]+/IncomingWebhook/\w{32}/[\w/-]+"),
    ("Feishu webhook", "open.feishu.cn/open-apis/bot/v2/hook/ open.larksuite.com/open-apis/bot/v2/hook/", _UUID),
    ("WeCom webhook", "qyapi.weixin.qq.com/cgi-bin/webhook/send", rf"\?key={_UUID}"),
    ("Twilio key", "SK", rf"[0-9a-f]{{32}}{_END}"),
    ("SendGrid key", "SG.", r"(?P<body>[\w-]{22}\.[\w-]{43})"),
    ("Brevo key", "xkeysib- xsmtpsib-", rf"{_HEX}{{64}}-{_ALNUM}{{16}}"),
    ("Resend key", "re_", rf"{_ALNUM}{{8}}_{_ALNUM}{{24}}{_END}"),
    # Payments and shops
    ("Stripe key", "sk_live_ rk_live_", rf"(?P<body>{_ALNUM}{{16,}})"),
    ("Stripe key", "sk_test_ rk_test_ sk_prod_ rk_prod_", rf"{_ALNUM}{{24,}}"),
    ("webhook secret", "whsec_", rf"{_BASE64}{{24,}}"),
    ("Shopify token", "shpat_ shpca_ shppa_ shpss_", rf"{_HEX}{{32}}"),
    ("Square token", "sq0atp- sq0csp-", r"[\w-]{22,}"),
    # Monitoring and other services
    ("Sentry token", "sntrys_ sntryu_ sntrya_", r"[\w+/=]{60,}"),
    ("Grafana token", "glsa_ glc_", r"[\w+/=]{32,}"),
    ("New Relic key", "NRAK- NRII- NRAA-", r"[\w-]{27,}"),
    ("Dynatrace token", "dt0c01.", rf"{_ALNUM}{{24}}\.{_ALNUM}{{64}}"),
    ("PostHog key", "phx_", rf"{_ALNUM}{{40,}}"),
    ("Notion token", "ntn_", rf"{_ALNUM}{{40,}}"),
    ("Notion token", "secret_", rf"{_ALNUM}{{43}}{_END}"),
    ("Linear key", "lin_api_ lin_oauth_", rf"{_ALNUM}{{40,}}"),
    ("Figma token", "figd_", r"[\w-]{40,}"),
    ("Airtable token", "pat", rf"{_ALNUM}{{14}}\.{_HEX}{{64}}"),
    ("HubSpot token", "pat-na1- pat-na2- pat-eu1-", _UUID),
    ("Postman key", "PMAK-", rf"{_HEX}{{24}}-{_HEX}{{34}}"),
    ("Dropbox token", "sl. sl.u.", r"[\w-]{130,}"),
    ("Mapbox token", "sk.eyJ", r"[\w-]{20,}\.[\w-]{20,}"),
    ("Contentful token", "CFPAT-", r"[\w-]{43,}"),
    ("Apify token", "apify_api_", rf"{_ALNUM}{{36,}}"),
    ("Prefect key", "pnu_ pnb_", rf"{_ALNUM}{{36}}"),
    ("Typeform token", "tfp_", r"\w{50,}"),
)
# Formats that start with no fixed text: the kind, a quick test, and the whole pattern.
_UNPREFIXED = (
    ("Telegram bot token", r":A[\w-]{34}", rf"(?:bot)?\d{{8,12}}:A[\w-]{{34}}{_END}"),
    ("Discord bot token", r"\.[\w-]{6}\.[\w-]{27}", rf"[MNO]{_ALNUM}{{23,27}}\.[\w-]{{6}}\.[\w-]{{27,}}"),
    ("Terraform token", r"\.atlasv1\.", rf"{_ALNUM}{{14}}\.atlasv1\.[\w=-]{{60,}}"),
    ("Azure client secret", r"Q~", r"[\w~.-]{3}\dQ~[\w~.-]{31,34}"),
    ("Azure key", r"JQQJ99", rf"{_ALNUM}{{52}}JQQJ99{_ALNUM}{{18,}}"),
    ("Mailchimp key", r"-us\d", rf"[0-9a-f]{{32}}-us\d\d?{_END}"),
)
_BY_PREFIX = [
    (prefix, kind, lazy(re.escape(prefix) + rest, re.A))
    for kind, prefixes, rest in _PREFIXED
    for prefix in prefixes.split()
]
_BY_TEST = [(lazy(test, re.A), kind, lazy(pattern, re.A)) for kind, test, pattern in _UNPREFIXED]

# All after the header is optional, so that a long word is passed over once, however often it holds "eyJ".
_JWT = lazy(r"eyJ[\w-]{10,}+(?:\.eyJ[\w-]{10,}+\.(?P<body>[\w-]{20,}))?", re.A)
# A signed link to a file, a redirect or a tracker. Clipped web pages are full of them.
_LINK_BEFORE_JWT = lazy(r"(?:\w/|\.(?:png|jpe?g|gif|webp|svg|mp4|mov|pdf)\?(?:\S*&)?\w+=)\Z", re.I)
_GAP = r"(?:[\s>]+|\\[rn])"
_PRIVATE_KEY = lazy(
    rf"-----BEGIN [A-Z0-9 ]{{0,20}}PRIVATE KEY(?: BLOCK)?-----(?>(?:{_GAP}|[\w-]{{1,20}}: [^\n]{{0,100}}){{0,40}})"
    rf"(?P<body>{_BASE64}{{16,}}+(?>(?:(?>{_GAP}+){_BASE64}{{16,}}+)*))"
    r"(?:[\s>\\A-Za-z0-9+/=]{0,100}-----END [A-Z0-9 ]{0,32}-----)?"
)
_ENCODED_PRIVATE_KEY = lazy(  # a PEM header in base64, as in a kubeconfig
    r"LS0tLS1CRUdJTiB(?:QUklWQVRF|SU0EgUFJJVkFURS|FQyBQUklWQVRF|PUEVOU1NIIFBSSVZBVEU)" + _BASE64 + "{100,}"
)
_ESCAPE = lazy(r"(?:\\[a-z]|(?:%(?:25)?|\\x|\\u\w\w|=)[0-9A-F]{2}|\[[\d;]*m)\Z", re.I)
_BASE64_BEFORE = lazy(r"[A-Za-z0-9+/]{64}\Z")

_WORD_BYTES = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-+/=.:~%"
_WORD_OR_SPACE = bytes(ord("w" if byte in _WORD_BYTES else " ") for byte in range(256))
_SHORTEST_TOKEN = b"w" * 20


def matches(text: str) -> Iterator[tuple[str, re.Match[str]]]:
    """Each match of a format with its kind. Matches may overlap, and may be samples."""
    words = b" ".join(_long_words(text)).decode()
    if words:
        likely = [(kind, pattern) for prefix, kind, pattern in _BY_PREFIX if prefix in words]
        likely += [(kind, pattern) for test, kind, pattern in _BY_TEST if test.search(words)]
        for kind, pattern in likely:
            yield from ((kind, match) for match in pattern.finditer(text) if _starts_a_word(match))
    if "eyJ" in words:
        for match in _JWT.finditer(text):
            if match["body"] and _starts_a_word(match) and not _LINK_BEFORE_JWT.search(_before(match, 200)):
                yield "JSON web token", match
    if "LS0tLS1CRUdJTiB" in words:
        yield from (("private key", match) for match in _ENCODED_PRIVATE_KEY.finditer(text))
    if "-----BEGIN " in text:
        yield from (("private key", match) for match in _PRIVATE_KEY.finditer(text) if _starts_a_word(match))


def _long_words(text: str) -> Iterator[bytes]:
    """The words that are long enough to hold a token. Looking only at these saves a pass for each format."""
    data = text.encode("ascii", "replace")
    shape = data.translate(_WORD_OR_SPACE) + b" "
    end = 0
    while (start := shape.find(_SHORTEST_TOKEN, end)) >= 0:
        end = shape.find(b" ", start)
        yield data[start:end]


def _starts_a_word(match: re.Match[str]) -> bool:
    """True if the match starts a word, unlike the `sk-` of `task-` or a prefix that base64 holds by chance."""
    before = _before(match, 64)
    if before[-1:].isascii() and before[-1:].isalnum():
        return bool(_ESCAPE.search(before[-8:]))
    return not (
        before.endswith(("+", "/")) and match[0][:8].replace("/", "").isalnum() and _BASE64_BEFORE.match(before)
    )


def _before(match: re.Match[str], length: int) -> str:
    return match.string[max(match.start() - length, 0) : match.start()]
