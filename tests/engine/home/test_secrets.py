import base64
import html
import json
import shlex
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.home.secrets import mask_secrets_of
from engine.records.abridging import text_start
from engine.records.transcript import AgentTranscript
from engine.storage.redact import MASK, redact, redact_value, value_without_secrets, without_secrets

# A secret stands between « and ».
FILES = {
    ".env": """
MY_DB_PASSWORD=«hunter2»
export PGPASSWORD='«correct horse»' # note
OPENROUTER_API_KEY="«plainlowercase»"
ACME_TOKEN=«t0k-3n.9»
DOOR_PIN=«48291057»
ACME=«9f8a7b6c5d4e3f2a1b0c9d8e»
NAS_LOGIN=«Tr0ub4dor&3x»
PEER_TOKENS=«aaaa1111bbbb2222»,«cccc3333dddd4444»
DATABASE_URL=postgres://shop:«s3cr3t-db»@db.example.org/shop
ALERT_WEBHOOK_URL=https://example.org/hook/«Zq81Lm3Xv7Rt5Kw3Nc8Yb2»
DB_CONN=Server=db;User Id=sa;Password=«Hunter10-blue»;
ODBC=Driver={SQL Server};Pwd={«semi;colon»};Database=orders
PG_DSN="host=db user=ada password=«Hunter11blue» dbname=x"
REDIS=cache:6379,password=«Hunter12blue»
MYSQL_DSN=ada:«Hunter13blue»@tcp(db:3306)/x
DBPASS=«Hunter14blue»
PASSWORD_DATABASE=«Hunter15blue»
API_KEY_PROJECT=«a8f3k29dk3ls9d02kd93»
JDBC_URL=jdbc:sqlserver://db;user=sa;password=«Hunter17blue»
STORE_KEY=«wJalrXUtnFEMI/K7MDENG/bPxRfiCY»
# OLD_API_KEY=«retired-but-valid»
TWICE_SECRET=«the-first-one»
TWICE_SECRET=«the-second-one»
UNCLOSED_SECRET="«left-open-1»
""",
    "config.yaml": """
model: {api_key: «from-the-config», default: claude-3-5-sonnet-20241022, max_tokens: 128000}
custom_providers: [{name: mine, api_key: none, key_env: MY_PROVIDER_KEY}]
voice: {record_key: ctrl+b}
platforms: {webhook: {extra: {routes: {a: {secret: «static-route»}, b: {secret: INSECURE_NO_AUTH}}}}}
mcp_servers:
  a:
    args: [server, --token, «by-argument-7», --api-key=«by-option», --port, "808080"]
    env: {GH_PAT: «pat-1234», LOG: verbose}
  b:
    url: https://example.org/mcp?apiKey=«in-the-query»&region=frankfurt
    headers: {Authorization: Bearer «after-bearer», X-Custom: «odd-header-1», Accept: application/json}
""",
    "auth.json": '{"credential_pool": {"x": [{"access_token": "«oauth-access»", "refresh_token": "«oauth-refresh»",'
    ' "token_type": "Bearer", "auth_type": "api_key", "label": "personal", "expires_at": 1790000000}]}}',
    "webhook_subscriptions.json": '{"deploy": {"secret": "«dynamic-route»", "coalesce": {"key": "issue.number"}}}',
    "mcp-tokens/notion.json": '{"access_token": "«mcp-oauth-1»", "half written',
    "profiles/work/.env": "WORK_PASSWORD=«other-profile»",
}
ORDINARY = {
    "TELEGRAM_HOME_CHANNEL": "-1001234567890",
    "TELEGRAM_ALLOWED_USERS": "123456789,987654321",
    "EMAIL_IMAP_HOST": "imap.example.org",
    "TAVILY_BASE_URL": "http://127.0.0.1:8080/v1",
    "WEBHOOK_ENABLED": "true",
    "REQUIRE_PASSWORD": "false",
    "MAX_TOKENS": "128000",
    "SORT_KEY": "created_at",
    "CHECKPOINT_KEY": "2026-01-15",
    "S3_KEY": "reports/q1.csv",
    "PROXY_BYPASS": "intranet",
    "SECRET_PROVIDER": "bitwarden",
    "BASE_TOKEN": "Ethereum",
    "TERMINAL_SSH_KEY": "/home/ada/.ssh/id_ed25519",
    "TOKENIZERS_PARALLELISM": "disabled",
    "SHEET_ID": "1BxiMVs0XRA5nFMdKvBdBZjgmUUqptlbs74OgvE2upms",
    "LLM": "meta-llama/Llama-3.3-70B-Instruct",
    "LOCAL_API_KEY": "ollama",
    "NOTE": f"https://example.org/{'long' * 5000} starts this sentence",
    "AUTHOR": "Ada Lovelace the 2nd",
}
ALSO_ORDINARY = "claude-3-5-sonnet-20241022 none MY_PROVIDER_KEY ctrl+b INSECURE_NO_AUTH 808080 verbose frankfurt"
SECRETS = [part for text in FILES.values() for part in text.replace("»", "«").split("«")[1::2]]


@pytest.fixture
def stocked(home):
    plain = "".join(f"{name}={value}\n" for name, value in ORDINARY.items())
    for name, text in (FILES | {".env": plain + FILES[".env"]}).items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text.replace("«", "").replace("»", ""), "utf-8")
    mask_secrets_of(home)


@pytest.mark.parametrize("mask", [without_secrets, redact])
def test_every_secret_of_the_home_is_masked_and_no_other_value(stocked, mask):
    assert [secret for secret in SECRETS if mask(f"It is {secret}.") != f"It is {MASK}."] == []
    ordinary = [
        *ORDINARY.values(),
        *ALSO_ORDINARY.split(),
        "issue.number",
        "application/json",
        "api_key",
        "personal",
        "1790000000",
    ]
    assert [value for value in ordinary if mask(value) != value] == []


@pytest.mark.parametrize("user", ["", "al:", "ada:", "anna:"])
@pytest.mark.parametrize("password", ["hunter2", "Hunter14blue"])
def test_base64_does_not_uncover_a_secret(stocked, user, password):
    encoded = base64.b64encode(f"{user}{password}".encode()).decode()
    before, mask, after = without_secrets(f"sent {encoded}").removeprefix("sent ").partition(MASK)
    assert mask and len(before) <= len(user) * 4 / 3 + 1 and len(after.rstrip("=")) <= 1


def test_a_short_secret_is_not_seen_inside_a_longer_word_or_number(stocked):
    assert without_secrets("hunter22 1482910570 xhunter2") == "hunter22 1482910570 xhunter2"


SPELLINGS = [
    str,
    repr,
    json.dumps,
    html.escape,
    quote,
    quote_plus,
    lambda text: json.dumps(text, ensure_ascii=False).replace("/", "\\/"),
    lambda text: json.dumps(json.dumps(text)),
    lambda text: quote(quote(text, safe="")),
    lambda text: repr(text.encode()),
]


@given(st.text('a1 /+=&%"\\<é😀\n', max_size=8), st.sampled_from(SPELLINGS))
def test_no_escaping_uncovers_a_secret(home, middle, spell):
    (home / "auth.json").write_text(json.dumps({"password": f"Head{middle}Tail"}))
    mask_secrets_of(home)
    masked = without_secrets(spell(f"Head{middle}Tail"))
    assert MASK in masked and "Head" not in masked and "Tail" not in masked


def test_a_secret_is_masked_from_when_it_is_added_and_after_it_is_replaced(home):
    mask_secrets_of(home)
    assert without_secrets("first-one second-one") == "first-one second-one"
    for secret in ("first-one", "second-one"):
        (home / ".env").write_text(f"A_PASSWORD={shlex.quote(secret)}")
        assert without_secrets(secret) == MASK
    assert redact("first-one second-one") == f"{MASK} {MASK}"


def test_a_key_from_the_environment_is_masked(home, monkeypatch):
    monkeypatch.setenv("ACME_API_KEY", "from-the-service")
    mask_secrets_of(home)
    assert without_secrets("from-the-service") == MASK


def test_json_stays_valid(stocked):
    text = '{"pin":  48291057, "total_token": 12000, "note": "a \\"hunter2\\"", "n": 1.50}'
    masked = f'{{"pin":  "{MASK}", "total_token": 12000, "note": "a \\"{MASK}\\"", "n": 1.50}}'
    assert without_secrets(text) == masked and without_secrets(f"{text}\n{text}\n") == f"{masked}\n{masked}\n"
    assert value_without_secrets(json.loads(text)) == json.loads(masked)
    for secret, shown in (("hunter2", MASK), (48291057, MASK), ({"hunter2": 1}, {MASK: 1}), (("hunter2",), [MASK])):
        clean = [{"n": number, "tags": ["a"]} for number in range(20)]
        assert value_without_secrets([*clean, {"tags": [secret]}]) == [*clean, {"tags": [shown]}]
    assert redact_value({"hunter2": [48291057]}) == {MASK: [MASK]}


def test_the_command_line_masks_what_the_home_holds(stocked, clew):
    clew("flow", "new", "Mine hunter2")
    assert "hunter2" not in clew("flow", "list").out + clew("flow", "list", "--json").out
    assert "oauth-access" not in clew("flow", "show", "oauth-access").err
    assert "hunter2" in clew("flow", "list", "--reveal").out


def test_each_of_thousands_of_secrets_is_masked(home):
    secrets = ["a-b-c-1", *(f"{number:04}-route-{number * 7919:x}" for number in range(3000))]
    (home / "webhook_subscriptions.json").write_text(json.dumps({key: {"secret": key} for key in secrets}))
    mask_secrets_of(home)
    assert without_secrets(" ".join(["a route", *secrets[::500]])) == " ".join(["a route", *[MASK] * 7])


@pytest.mark.parametrize("copies", [1, 2, 5])
@pytest.mark.parametrize("length", [900, 2500, 7000])
def test_the_start_of_a_long_text_shows_no_part_of_a_long_secret(home, length, copies):
    secret = "".join(f"w{number}." for number in range(length))[:length]
    (home / ".env").write_text(f"SESSION_SECRET={secret}\n")
    mask_secrets_of(home)
    assert without_secrets(secret) == MASK
    text = " and ".join(["It said", *[secret] * copies, "more " * 2000])
    transcript = AgentTranscript()
    transcript.add("agent", text)
    starts = [text_start(text, 200, mask) for mask in (redact, without_secrets)]
    for start in (*starts, transcript.entries()[0]["text"]):
        assert start.startswith(f"It said and {MASK}") and "w1." not in start
