import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.storage.redact import MASK, RepeatedRedaction, mask_from_now_on, redact, redact_value, secret_spans

RANDOM = "q7Zp2Lx9Vb4Nc8Rt5Kw3"
SHAPES = [
    *(prefix + RANDOM for prefix in ("sk-", "sk-proj-", "sk_live_", "ghp_", "github_pat_", "xoxb-", "hf_", "tvly-")),
    "AKIA" + "Q7ZP2LX9VB4NC8RT",
    f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}",
]
# The secret stands between « and ».
SECRETS = [
    "MY_API_KEY=«abc» ./run",
    "db:\n  password: >-\n    «hunter2hunter2»\n  user: ada",
    "export DB_PASSWORD='«two words»' && go",
    'DB_PASSWORD="«p@ss(w0rd),[x]»"',
    "DB_PASSWORD=«p@ss(w0rd),x» next",
    "OPENAI_KEY=«abcdefgh»; MYSQL_PWD=«root»; SECRET_KEY_BASE=«0123abcd»; API_KEY_2=«second»",
    '{"api_key": "«abcd1234»", "user": "ada"}',
    '{"FAL_KEY":"«abcd1234»"}',
    'STRIPE_SK=«abcd1234» TASK=report {"CLERK_SK": "«abcd1234»"}',
    '{"accessToken":"«ab\\"cd»"}',
    '{"password": "«$ecr3t!»"}',
    '{\\"client_secret\\": \\"«abcd1234»\\"}',
    "{'token': '«abcd1234»'}",
    "os.environ['API_KEY'] = '«abcd1234»'",
    f'"token": "«{"x" * 5000}»"',
    '"password": "«cut off by a previ»',
    "password: «hunter2»\r\nuser: ada",
    ":passphrase => '«open sesame»'",
    "<password>«hunter2»</password>",
    'curl -H "Authorization: Bearer «abcdefghij»" https://example.org',
    "Bearer «abcDEFghiJKL»",
    "authorization: basic «dXNlcjpwYXNz»",
    "curl -H 'X-Api-Key: «abcd1234»'",
    "curl -H 'Cookie: sid=«abc123; theme=dark»' x",
    "curl -s -u ada:«hunter2» https://example.org",
    "mysql -u root -p«hunter2» shop",
    "sshpass -p «hunter2» ssh host",
    "tool --api-key «abcd1234» --client-secret '«a b c»' --verbose",
    "postgres://ada:«p@ss»@db.example.org/shop",
    "https://example.org/a?key=«abcd1234»&page=2&X-Amz-Signature=«0123abcd»",
    f"https://api.telegram.org/bot123456789:«AA{RANDOM * 2}»/getMe",
    f"https://hooks.slack.com/services/«T0/B0/{RANDOM}»",
    f"https://discord.com/api/webhooks/«1/{RANDOM}»",
    f"-----BEGIN RSA PRIVATE KEY-----«\n{RANDOM}\n»-----END RSA PRIVATE KEY-----",
    "API_KEY=$'«abcd1234»' DB_PASSWORD=«two\\ words» OPENAI_API_KEYS=«one,two» ./run",
    '{"token": [\n  "«abcd1234",\n  "efgh5678»"\n], "user": "ada"}',
    "Server=db;Uid=ada;Pwd=«hunter2»;",
    f"git clone https://«{RANDOM}»@example.org/a.git",
    "docker login -u ada -p «hunter2» example.org",
    "machine example.org login ada password «hunter2»",
    f"aws configure set aws_secret_access_key «{RANDOM}»",
    "İİİİ 密钥 token=«abcd1234»",
]
HARMLESS = [
    "max_tokens=4096, input_tokens: 12000",
    'API_KEY="$OTHER" TOKEN=${TOKEN} PASSWORD=$(pass show db) token={{token}} secret=<yours>',
    'api_key = os.environ["API_KEY"]; token = get_token(); password: str',
    '{"token": null, "password": "", "secret": false}',
    'input("Password: ") + other("text")',
    "Use Bearer authentication. The bearer receives a token: keep it safe.",
    "if token == expected or Token::Comma",
    "task-management-for-everyone and risk-assessment-template",
    "npm_config_registry_mirror_address",
    "https://example.org:8080/@ada and http://[::1]:80/ and https://user:$PASS@example.org",
    "docker login -u ada -p $PASS; gh auth login && mkdir -p reports; the login and password fields",
    "Then set the api_key field, or set github.token yourself. ssh://git@example.org",
    "sorted(rows, key=len); PATH=/usr/bin; PWD=/home; mysql -p shop",
]


@pytest.mark.parametrize("marked", SECRETS, ids=lambda marked: marked[:40])
def test_the_secret_and_nothing_else_is_masked(marked):
    parts = marked.replace("»", "«").split("«")
    masked = redact("".join(parts))
    assert masked == MASK.join(parts[::2])
    assert redact(masked) == masked


@pytest.mark.parametrize("text", HARMLESS)
def test_code_and_prose_are_left_alone(text):
    assert redact(text) == text


def test_a_name_made_of_words_is_no_key():
    names = "sk-support-tickets, scripts/sk-daily_report.py and xai-news-digest-daily-summary-2"
    assert redact(names) == names
    keys = ("sk-my-master-key", "sk-abcdefghijklmnop", "sk-ant-api03-abcdefghij", "sk_live_abcdefghijklm")
    assert {redact(key) for key in keys} == {MASK}


@pytest.mark.parametrize("before", ["", "key ", "密钥是", "\\n", "%20", "\x1b[0m", "\x1b[1;31m", "("])
def test_a_known_shape_is_masked_wherever_it_starts(before):
    assert {redact(f"{before}{shape} end") for shape in SHAPES} == {f"{before}{MASK} end"}


@given(st.text(), st.text(), st.sampled_from([*SHAPES, f"MY_API_KEY={RANDOM}", f'"token": "{RANDOM}"']), st.booleans())
def test_no_surroundings_uncover_a_secret(before, after, secret, as_json):
    text = f"{before}\n{secret}\n{after}"
    text = json.dumps(text) if as_json else text
    assert RANDOM.lower()[:16] not in redact(text).lower()
    edges = [edge for span in secret_spans(text) for edge in span]
    assert edges == sorted(set(edges))


@pytest.mark.parametrize("unit", ["token=", 'token="', "token", "eyJ", "://a:", "--", "?", "token>", "\\"])
def test_a_megabyte_of_near_misses_hides_no_secret_after_it(unit):
    """A pattern that rescans would take hours here."""
    assert RANDOM not in redact(unit * (2**20 // len(unit)) + f"(\nsk-{RANDOM}")


def test_values_are_masked_by_their_key_and_their_text():
    value = {
        "env": {"FAL_KEY": "x", "HOME": "/home"},
        "headers": {"Authorization": "x", "Cookie": "x"},
        "password": 123456,
        "token": ["a", ""],
        "max_tokens": 4096,
        "rows": [(f"use {SHAPES[0]}", None)],
        "by_key": {SHAPES[0]: 1, SHAPES[1]: 2},
    }
    assert redact_value(value) == {
        "env": {"FAL_KEY": MASK, "HOME": "/home"},
        "headers": {"Authorization": MASK, "Cookie": MASK},
        "password": MASK,
        "token": [MASK, ""],
        "max_tokens": 4096,
        "rows": [(f"use {MASK}", None)],
        "by_key": {MASK: 1, f"{MASK} 1": 2},
    }


def test_a_value_beside_a_secrets_name_is_masked():
    headers = [{"name": "X-Api-Key", "value": "abcd1234"}, {"name": "Accept", "value": "text/plain"}]
    assert [header["value"] for header in redact_value(headers)] == [MASK, "text/plain"]


def test_a_text_that_was_masked_before_loses_a_secret_that_was_learned_since():
    text = "open with pear-Lantern-47"
    assert redact(text) == text
    mask_from_now_on("pear-Lantern-47")
    assert redact(text) == f"open with {MASK}"


def test_a_repeated_redaction_masks_a_secret_that_was_learned_between_two_passes():
    texts, redaction = ["", f"use {SHAPES[0]}", "open with plum-Harbour-81"], RepeatedRedaction()
    for _ in range(2):
        assert list(map(redaction.next_pass(), texts)) == ["", f"use {MASK}", texts[2]]
    mask_from_now_on("plum-Harbour-81")
    assert list(map(redaction.next_pass(), texts)) == ["", f"use {MASK}", f"open with {MASK}"]
