"""Every token here is made up when the test runs, so that no scanner takes this file for a leak."""

import base64
import random
import re
import string

import pytest

from tests.helpers import TOKEN
from vaultmem.text import secrets

RANDOM = "q7Zp3Lk9Xw2Vb8Nm4Rt6Yh1Jd5Fg0Sc3Ae7Ui9Oo2Pl4Mk6Nj8"
KEY_LINES = "\n".join([RANDOM] * 3)
ALPHABETS = {
    "a": string.ascii_letters + string.digits,
    "h": "0123456789abcdef",
    "l": string.ascii_lowercase + string.digits,
    "u": string.ascii_uppercase + string.digits,
    "d": string.digits,
}


def made_up(shape):
    """Fill each `<a20>` with 20 random characters of alphabet `a`."""
    chance = random.Random(shape)
    return re.sub(r"<([ahlud])(\d+)>", lambda hole: "".join(chance.choices(ALPHABETS[hole[1]], k=int(hole[2]))), shape)


def login(text):
    return base64.b64encode(text.encode()).decode()


FORMATS = """
    ghs_<a36> github_pat_<a22>_<a59> glpat-<a20> glcbt-<a2>_<a20> ATATT3xFfGF0<a170>=<u8> CCIPAT_<a22>_<h40>
    bkua_<h40> sk-ant-api03-<a93>AA sk-proj-<a70>_<a70> sk-<h32> sk_<h48> hf_<a34> gsk_<a52> xai-<a80> pplx-<a48>
    r8_<a37> csk-<l48> nvapi-<a64> pcsk_<a6>_<a63> lsv2_pt_<h32>_<h10> tvly-dev-<a32> ABSK<a120> AKIA<u16> AIza<a35>
    ya29.<a120> 1//0<a100> LTAI<a20> AKID<a32> dop_v1_<h64> HRKU-AA<a58> fm2_<a200> nfp_<a36> sbp_<h40>
    sb_secret_<a22>_<a8> pscale_pw_<a43> dapi<h32> pul-<h40> tskey-auth-<a12>-<a32> hvs.<a90> dp.st.prd.<a44>
    ops_eyJ<a300> npm_<a36> pypi-AgEIcHlwaS5vcmc<a80> rubygems_<h48> oy2<l43> dckr_pat_<a27> AKCp<a69>
    xoxb-<d12>-<d12>-<a24> xoxc-<d12>-<d12>-<h64> SK<h32> SG.<a22>.<a43> discord.com/api/webhooks/<d18>/<a68>
    re_<a8>_<a24> sk_live_<a24> sk_test_<a99> whsec_<a32> shpat_<h32> sntryu_<h64> glsa_<a32>_<h8> NRAK-<u27>
    ntn_<d11><a35> secret_<a43> lin_api_<a40> figd_<a40> pat<a14>.<h64> PMAK-<h24>-<h34> <d10>:AA<a33>
    M<a25>.<a6>.<a38> <a14>.atlasv1.<a67> <a3>8Q~<a34> <a52>JQQJ99<a26> <h32>-us21 eyJ<a30>.eyJ<a60>.<a43>
    LS0tLS1CRUdJTiBSU0EgUFJJVkFURS<a200>
""".split()  # noqa: SIM905
SURROUNDINGS = [
    "@",
    "SOME_NAME=@",
    "export SOME_NAME='@'",
    "name: @ # prod",
    '{"name":"@","n":"a\\n"}',
    '"first\\n@\\n"',
    "curl -H 'Authorization: Bearer @' https://example.com",
    "https://example.com/v1?access_token=@&page=2",
    "next=https%3A%2F%2Fexample.com%3Fk%3D@",
    "//registry.example.com/:_authToken=@",
    "|prod|@|",
    "It is **@**.",
    "It is _@_.",
    "(`@`)",
    "令牌是@，请保密",
    "İİİ \x1b[32m@\x1b[0m",
]


@pytest.mark.parametrize("shape", FORMATS)
def test_a_token_is_found_in_any_surroundings(shape):
    token = made_up(shape)
    for surroundings in SURROUNDINGS:
        text = surroundings.replace("@", token)
        assert len(secrets.find(text)) == 1, text
        assert token[-12:] not in secrets.masked(text)
        assert not secrets.find(secrets.without(text, secrets.find(text)))


@pytest.mark.parametrize(
    ("surroundings", "shape"),
    [
        ("aws_secret_access_key = §", "<a40>"),
        ("AWS Secret Access Key [None]: §", "<a20>/<a19>"),
        ("aws configure set aws_secret_access_key §", "<a40>"),
        ("postgres://app:§@db.internal/app", "s3cr3t-Pw"),
        ("redis://:§@cache:6379", "hunter22"),
        ("mysql://root:§@db/app", "$<a14>"),
        ("mysql://root:§@db/app", "2024#<a8>"),
        ("https://ann.lee:§@example.com", "123456"),
        ("https://§@git.example.com/a.git", "<h40>"),
        ("https://§:x-oauth-basic@git.example.com/a.git", "<h40>"),
        ("jdbc:postgresql://h/db?user=a&password=§&ssl=true", "<a16>"),
        ("jdbc:sqlserver://h;user=a;password=§;encrypt=true", "hunter22"),
        ("Server=db;Uid=app;Pwd=§;", "Tr0ub4dor!x"),
        ("host=db user=app password=§ sslmode=require", "<a16>"),
        ("Endpoint=sb://a.example.com/;SharedAccessKeyName=root;SharedAccessKey=§", "<a43>="),
        ("https://example.com/data?api_key=§&q=1", "<h32>"),
        ("https://api.example.com/data?token=§", "<a32>"),
        ("DB_PASSWORD=§", "correct-h0rse"),
        ("PGPASSWORD=§ psql", "<a16>"),
        ("SMTP_PASS='§'", "<a10>&<a4>"),
        ("DD_API_KEY=§", "<h32>"),
        ("HEROKU_API_KEY=§", "<h8>-<h4>-<h4>-<h4>-<h12>"),
        ('$env:CLOUDFLARE_API_TOKEN = "§"', "<a20>_<a19>"),
        ("db:\n  password: §\n", "<a20>"),
        ("- name: APP_SECRET\n  value: §\n", "<a32>"),
        ('{"clientSecret": "§"}', "<a32>"),
        ("<password>§</password>", "<a16>"),
        ("MAILGUN_KEY=§", "key-<h32>"),
        ("SECRET_KEY = '§'", "<a20>!<a10>#(<a18>"),
        ("The API key is §.", "<a32>"),
        ("sshpass -p § ssh db", "hunter22"),
        ("docker login -u ann -p § example.com", "hunter22"),
        ("deploy --token § --yes", "<a24>"),
        ("Authorization: Bearer §", "<a40>"),
        ('headers = {"Authorization": "token §"}', "<h40>"),
        ("Authorization: Basic §", login("ann:hunter22")),
        ("curl -H 'X-Api-Key: §'", "<a32>"),
        ("curl -sS \\\n  -u ann:§ https://example.com", "hunter22"),
        ("mysql -h db -u root -p§ shop", "hunter22"),
        ("machine example.com login ann password §", "hunter22"),
        ("machine example.com\n  login ann\n  password §\n", "<a20>"),
        ("//registry.example.com/:_authToken=§", "<h8>-<h4>-<h4>-<h4>-<h12>"),
        ("_auth=§", login("ann:hunter22")),
        ('{"auths": {"example.com": {"auth": "§"}}}', login("ann:hunter22")),
        ("| Mistral API key | `§` |", "<a32>"),
        ("**API key:** §", "<a32>"),
        ("İ **Password**: §.", "<a16>"),
        ("数据库密码：§，请保密", "<a16>"),
        ("密钥是§。", "<a32>"),
    ],
)
def test_a_value_is_found_by_its_label(surroundings, shape):
    value = made_up(shape)
    text = surroundings.replace("§", value)
    assert [text[secret.start : secret.end] for secret in secrets.find(text)] == [value]
    assert not secrets.find(secrets.without(text, secrets.find(text)))
    assert not secrets.find(secrets.blanked(text))


@pytest.mark.parametrize(
    "text",
    [
        "-----BEGIN OPENSSH " + f"PRIVATE KEY-----\n{KEY_LINES}",
        "> -----BEGIN RSA " + "PRIVATE KEY-----\n> Proc-Type: 4,ENCRYPTED\n>\n> " + KEY_LINES.replace("\n", "\n> "),
        '"-----BEGIN ' + "PRIVATE KEY-----\\n" + KEY_LINES.replace("\n", "\\n") + '\\n-----END PRIVATE KEY-----\\n"',
    ],
    ids=["plain", "quoted", "json"],
)
def test_a_private_key_is_masked_whole(text):
    assert [secret.fingerprint for secret in secrets.find(f"Note: {text} end")] == ["bad7fbcf78"]
    assert RANDOM[:8] not in secrets.masked(text)


STAND_INS = r"""
    $db_pass $token $DB_PASSWORD2 ${TOKEN} ${pw:-x} $(pass) $env:DbPass \$PW $$PW $1 %DB_PASS% !pass! {{db.pw}}
    ${{secrets.PW}} {password} {} {0} #{pw} <%=pw%> %s %(pw)s \(pw) ((pw)) @pw@ __PW__ :password <password>
    &lt;pw&gt; [PASSWORD] %3Cpw%3E app_${ENV}_1 YOUR_PASSWORD your-password-here mysecretpassword changeme ********
    xxxxxxxx ... REDACTED 你的密码
""".split()  # noqa: SIM905


@pytest.mark.parametrize("value", STAND_INS)
def test_a_variable_or_placeholder_passes(value):
    for surroundings in (
        "postgres://app:§@db/app",
        "jdbc:mysql://db/app?user=a&password=§",
        "Server=db;Password=§;",
        'DB_PASSWORD="§"',
        "api_key: §",
        "Authorization: Bearer §",
        "curl -u ann:§ https://example.com",
        "machine example.com login ann password §",
    ):
        assert secrets.find(surroundings.replace("§", value)) == [], surroundings


@pytest.mark.parametrize(
    "shape",
    [
        "commit <h40>, id <h8>-<h4>-<h4>-<h4>-<h12>, sha256:<h64>, integrity sha512-<a86>==",
        "ghp_" + "x" * 36,
        "AKIA" + "IOSFODNN7EXAMPLE",
        "sk-ant-" + "api03-put-the-real-value-from-the-console-here",
        "task-<a50> and risk_live_<a50>",
        "data:image/png;base64,<a80>/AKIA<u16>+<a80>+AIza<a80>",
        "postgres://user:password@host/db, amqp://guest:guest@host",
        "https://example.com:8080/a@b and ssh://git@host:22/repo and git@host:a/b",
        "|http://localhost:8080|admin@example.com|",
        "http://localhost:3000?email=ann@example.com and http://web:3000?to=ann@example.com",
        "[app](http://localhost:3000),ann@example.com and http://[::1]:80,ann@example.com",
        "打开http://10.0.0.5:8080，账号ann@example.com",
        "http://localhost:$PORT?user=ann@example.com",
        "|https://example.com|mailto:ann@example.com|",
        "docker://node:20@sha256:<h64> and oci://app:v1.2-alpine@sha256:<h64>",
        "https://first.last-contractor@dev.example.com/a and https://<h32>@o1.ingest.example.com/42",
        "https://example.com/a.png?jwt=eyJ<a30>.eyJ<a60>.<a43>",
        "https://example.com/o/a.png?alt=media&token=<h8>-<h4>-<h4>-<h4>-<h12>",
        "https://meet.example.com/j/<d10>?pwd=<a32> and https://example.com/?page_token=<a40>",
        "A key starts with -----BEGIN RSA " + "PRIVATE KEY----- and goes on.",
        "cache key: <h40>, primary_key=<a20>, Idempotency-Key: <a32>, public_key: <a44>",
        "The token <h40> is a commit. Token: 0x<h40>. STRIPE_API_KEY=pk_live_<a24>",
        "password: required. Password: 12-characters, password = bcrypt12, pwd=/home/ann2/src, pass: 1024/1030",
        "password = os.environ['DB_PASS2'], token = config.oauth2.accessToken, secret = load_secret_v2(name)",
        "password: op://prod/db2/password, secret: arn:aws:secretsmanager:eu-west-1:<d12>:secret:db-<a6>",
        "password: $2b$12$<a53>, secret: prod-db-credentials-v2, api_key: /run/secrets/api_key_v2",
        "Bearer authentication/authorization, and Authorization: Basic " + login("user:password"),
        "curl https://example.com && docker run -u 1000:1000 app; mysql -u root -p shop",
        "CACHE_KEY=<h40>, signingkey = 3AA5C34371567BD2, token: Model2.5-72B-Instruct-Int4, the token is <h40>",
        "Authorization: Bearer eyJ<a20>... and client_secret: client_secret_<d12>-<h20>.json",
        "ftp://anonymous:ann@example.com@ftp.example.com, http://web:8080,ann@example.com",
        "curl https://example.com | sudo -u ann:staff sh",
        "xai-grok-4-fast-reasoning, hf_hub_download, npm_config_registry, re_compile_all_patterns_at_start_up",
    ],
)
def test_harmless_text_passes(shape):
    assert secrets.find(made_up(shape)) == []


@pytest.mark.parametrize(
    ("shape", "fingerprint"),
    [
        ("GITHUB_TOKEN=ghp_<a36>", "76dc39efd5"),
        ("Authorization: Bearer sk-proj-<a60>", "9f5cc38754"),
        ("token: eyJ<a30>.eyJ<a60>.<a43>", "bf2ebc9df8"),
        ("aws_secret_access_key = <a40>", "231f8aac13"),
        ("https://ann:ghp_<a36>@example.com", "ab8595c2da"),
        ("https://ann:gsk_<a52>@example.com", "8531f48d57"),
        ("password=glpat-<a20>!more", "5036adbc31"),
        ("postgres://app:<a12>@db", "da43a728ed"),
    ],
)
def test_fingerprints_in_users_allow_lists_stay_valid(shape, fingerprint):
    assert [secret.fingerprint for secret in secrets.find(made_up(shape))] == [fingerprint]


@pytest.mark.parametrize("shift", [-41, -20, 0, 1])
def test_a_token_is_found_once_where_two_parts_of_a_large_file_meet(shift):
    start = 2**21 + shift
    found = secrets.find(f"{' ' * start}{TOKEN} end")
    assert [(secret.start, secret.end) for secret in found] == [(start, start + len(TOKEN))]
