"""Made-up secrets are assembled as the tests run, so that no scanner takes this file for a leak."""

import base64
import json
import random
import subprocess
import sys

import pytest

from waypost.masking import masked, masked_value

BODY = "".join(random.Random(1).choices("abcdefghijkmnpqrstuvwxyzABCDEFGHJKLMNPQRSTUVWXYZ0123456789", k=64))
WORD = "tr0ub" + "4dor"
BEGIN, END = (f"-----{edge} RSA PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))


def label(kind):
    return f"[MASKED by waypost: {kind}]"


def encoded(text):
    return base64.urlsafe_b64encode(text.encode()).decode().rstrip("=")


PREFIXES = {
    "key": ["sk-", "sk-ant-api03-", "sk-proj-", "sk_live_", "whsec_", "AIza", "hf_", "npm_", "gsk_"],
    "token": ["ghp_", "github_pat_", "glpat-", "xoxb-", "ya29.", "pypi-Ag"],
}
SECRETS = [
    *((kind, "use @@, then", prefix + BODY) for kind, prefixes in PREFIXES.items() for prefix in prefixes),
    ("key", "キーは@@です", "sk-" + BODY),
    ("key", r"first\n@@\nlast", "sk-" + BODY),
    ("key", "id @@ here", "AKIA" + BODY[:16].upper()),
    ("token", "got @@.", ".".join([encoded('{"alg":"HS256"}'), encoded('{"sub":"1234"}'), BODY])),
    ("token", 'curl -H "Authorization: Bearer @@" localhost', BODY),
    ("token", "Authorization: token @@", BODY),
    ("password", "Authorization: Basic @@", encoded("ann:" + WORD)),
    ("webhook", "https://hooks.slack.com/services/@@", "T01/B02/" + BODY),
    ("webhook", "https://discord.com/api/webhooks/@@", "1234/" + BODY),
    ("cookie", "Cookie: @@\nHost: a", f"theme=dark; sid={BODY}"),
    ("token", "https://a.invalid/x?access_token=@@&page=2", BODY),
    ("token", "https://a.invalid/x?sig=@@&page=2", BODY),
    ("token", "https://@@@a.invalid/x.git", BODY),
    ("key", '{"api_key": "@@", "n": 1}', BODY),
    ("key", r"{\"apiKey\":\"@@\"}", BODY),
    ("key", "AWS_SECRET_ACCESS_KEY=@@", f"{BODY[:20]}/{BODY[20:39]}"),
    ("key", "aws_secret_access_key = @@", f"{BODY[:20]}/{BODY[20:39]}"),
    ("key", "X-Api-Key: @@", "3f2b8c1e-9d4a-4c6b-" + "8e7f-0a1b2c3d4e5f"),
    ("key", "STRIPE_KEY=@@", BODY),
    ("secret", "client_secret: @@", BODY),
    ("secret", "JWT_SECRET=@@", "super" + "secret"),
    ("token", "//registry.invalid/:_authToken=@@", BODY),
    ("token", "the API key is @@", BODY),
    ("password", "DB_PASSWORD=@@ make run", "postgres"),
    ("password", "DB_PASSWORD=@@", "Xy(" + "9$k;2#"),
    ("password", "DB_PASSWORD=@@", BODY * 20),
    ("password", "password: @@\nport: 5432", "sword" + "fish"),
    ("password", "password: @@", "Sword" + "fish.9"),
    ("password", 'password = "@@"', "correct horse battery"),
    ("password", "postgres://ann:@@@db:5432/app", "p@ss" + WORD),
    ("password", "redis://:@@@db", WORD),
    ("password", "mysql -p'@@' app", "two words"),
    ("password", "my password is @@", "sword" + "fish"),
    *(
        ("password", place, WORD)
        for place in [
            "export PGPASSWORD='@@'",
            "DB_PASS=@@",
            "Server=db;Pwd=@@;Port=1",
            'env["DB_PASSWORD"] = "@@"',
            'password: str = "@@"',
            "**Password:** @@",
            "login --password @@ --port 1",
            "login --password=@@",
            "mysql -u root -p@@ app",
            "sshpass -p @@ ssh box",
            "docker login -u ann -p @@",
            "curl -s -u ann:@@ localhost",
            "CREATE USER ann IDENTIFIED BY '@@';",
            "<password>@@</password>",
            "my password is @@.",
            "The password for the staging db is `@@`, keep it safe",
            "log in as ann with password @@ please",
            "パスワードは@@です",
            "パスワードは「@@」です",
            "パスワードを@@に変更して",
            "パスワードは@@で入れます",
            "密码是@@，谢谢",
        ]
    ),
]
NEEDED = [
    "commit 394f81fab87f71aa8938d91ff7a067c524ff344b",
    "id 3f2b8c1e-9d4a-4c6b-8e7f-0a1b2c3d4e5f",
    f"sha256:{'9f86d081' * 8} integrity sha512-{BODY}==",
    "http://localhost:8080/users/@ann ssh://git@host:22/a.git git@host:a/b.git",
    "http://localhost:3000?mail=ann@a.invalid",
    "max_tokens=4096",
    '"input_tokens": 12345678, "token": "identifier"',
    "token = lexer.next()",
    "token = tokens[0]",
    "def login(password: str, token: Token | None = None):",
    "connect(password=password, api_key=settings.api_key)",
    'password = os.environ["DB_PASSWORD"]',
    "const apiKey = process.env.API_KEY;",
    "API_KEY = load_key_v2()",
    "if password == other:",
    'getpass("Password: ") or input("Password: ")',
    "DB_PASSWORD=$DB_PASSWORD",
    "DB_PASSWORD=${DB_PASSWORD:-}",
    "password: ${{ secrets.DB_PASSWORD }}",
    "postgres://ann:${PASSWORD}@db/app",
    "postgres://user:password@db/app",
    "Authorization: Bearer $TOKEN",
    "API_KEY=<your key> API_KEY=your-api-key-here API_KEY=sk-... PASSWORD=******** TOKEN=" + "ghp_" + "x" * 36,
    "DB_PASSWORD=\nDB_PORT=5432",
    "PWD=/home/ann/app PASSWORD_FILE=/run/secrets/db",
    "Fix the password field. The password is required, and the password is hashed.",
    "The password is bcrypt-hashed. password: must be longer",
    '"password": "Enter your password"',
    "パスワードは8文字以上です。パスワードはbcryptでハッシュ化して",
    "--- PASS: TestLogin2 (0.01s)",
    "mysql -p app; mkdir -p out; docker run -p 3306:3306 -u 1000:1000 mysql",
    "docker run --name mysql -p3306:3306 mysql",
    "docker login --password-stdin",
    "basic authentication with a bearer token",
    "branch sk-1234-fix-the-login-page and task-0123456789abcdefghij",
    f"ssh-ed25519 AAAAC3{BODY} ann@box",
    f"PUBLIC_KEY={BODY} CACHE_KEY={BODY} next_page_token={BODY}",
    f"-----BEGIN PUBLIC KEY-----\n{BODY}\n-----END PUBLIC KEY-----",
    f'if line == "{BEGIN}": skip_until("{END}")',
]


@pytest.mark.parametrize(("kind", "place", "secret"), SECRETS, ids=[place for _, place, _ in SECRETS])
def test_a_secret_is_masked_and_the_text_around_it_stays(kind, place, secret):
    expected = place.replace("@@", label(kind), 1)
    assert masked(place.replace("@@", secret, 1)) == expected
    assert masked(expected) == expected


@pytest.mark.parametrize("text", NEEDED, ids=range(len(NEEDED)))
def test_values_that_are_not_secrets_stay_unmasked(text):
    assert masked(text) == text


@pytest.mark.parametrize(
    "key",
    [
        f"{BEGIN}\n{BODY}\n{BODY}\nAb1=\n{END}",
        f"{BEGIN}\n{BODY}\n{BODY[:30]}",
        f"{BEGIN}\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0A\n\n{BODY}",
        rf"{BEGIN}\n{BODY}\n{BODY}\n{END}",
        rf"{BEGIN}\n{BODY}\n{BODY}",
        f"{BEGIN}\n     2→{BODY}\n     3→{BODY}",
        f"{BEGIN}\n+{BODY}\n+{BODY}",
        f"{BODY}\n{BODY}\nAb1=\n{END}",
    ],
    ids=["whole", "cut", "encrypted", "escaped", "escaped-cut", "numbered", "diffed", "tail"],
)
def test_a_private_key_is_masked_even_in_part(key):
    assert masked(f"Here:\n{key}\nNow deploy it.") == f"Here:\n{label('private key')}\nNow deploy it."


def test_a_private_key_in_json_leaves_the_other_fields():
    account = {"private_key": f"{BEGIN}\n{BODY}\n{END}\n", "project": "shop"}
    assert json.loads(masked(json.dumps(account))) == account | {"private_key": label("private key") + "\n"}


def test_a_colour_code_cannot_hide_a_key():
    assert masked(f"\x1b[1mgh\x1b[0mp_{BODY}") == label("token")


def test_masking_any_mixture_twice_changes_nothing():
    chance = random.Random(2)
    texts = [place.replace("@@", secret, 1) for _, place, secret in SECRETS] + NEEDED
    for _ in range(2000):
        once = masked(chance.choice([" ", "\n", ", ", ""]).join(chance.sample(texts, 3)))
        assert masked(once) == once


@pytest.mark.parametrize("piece", ["token=", "pass ", "eyJ-", "://a:", "sk-", "mysql ", "cookie:a=", "key='", BEGIN])
def test_a_secret_is_found_after_a_flood_of_near_misses(piece):
    assert masked(f"{piece * 20_000}\n\n.\nDB_PASSWORD={WORD}").endswith(label("password"))


def test_a_long_name_with_many_underscores_is_told_from_a_call():
    assert masked("DB_PASSWORD=" + "a_" * 90) == "DB_PASSWORD=" + label("password")


def test_ordinary_text_compiles_no_pattern():
    script = (
        "import re, waypost.text; re._compile = None\n"
        "from waypost.masking import masked; print(masked('Use uv, not pip.'))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "Use uv, not pip.\n"


@pytest.mark.parametrize("value", ["one\r\ntwo", {"text": "one\u2028two"}, 7, None])
def test_a_value_with_no_secret_stays_exactly_as_it_is(value):
    assert masked_value(value) is value
