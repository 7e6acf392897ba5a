import json

from msgspec.structs import replace

from engine.flow.secrets import for_export
from engine.flow.titled_secrets import mask_titled_secrets
from engine.home.secrets import mask_secrets_of
from engine.storage.redact import MASK, redact, redact_value, without_secrets
from tests.support.flows import build


def titled(flow, **titles):
    return replace(flow, nodes={key: replace(node, title=titles.get(key, "")) for key, node in flow.nodes.items()})


def test_a_titled_secret_is_masked_on_screens_but_not_in_results(home):
    mask_secrets_of(home)
    mask_titled_secrets(titled(build({"a": ("input.text", {"value": "open-sesame"})}), a="api_key"))
    assert (redact("Use open-sesame"), without_secrets("Use open-sesame")) == (f"Use {MASK}", "Use open-sesame")
    node = {"title": "api_key", "params": {"value": "abc"}, "outputs": {"text": "abc"}}
    assert redact_value(node) == {"title": "api_key", "params": {"value": MASK}, "outputs": {"text": MASK}}


def test_an_export_leaves_out_secrets_and_nothing_else(home):
    (home / ".env").write_text("DB_PASSWORD=from-the-home")
    mask_secrets_of(home)
    secret = {
        "titled": ("input.text", {"value": "open-sesame"}),
        "copy": ("input.text", {"value": "Say open-sesame"}),
        "known": ("tool:terminal", {"command": "psql from-the-home"}),
        "key": ("input.text", {"value": "sk-q7Zp2Lx9Vb4Nc8Rt5Kw3"}),
        "argument": ("tool:fetch", {"headers": {"X-Api-Key": "plain-words"}}),
        "command": ("tool:terminal", {"command": "DB_PASSWORD=swordfish ./run"}),
        "json": ("input.json", {"value": '{"password": "letmein", "rows": 3}'}),
    }
    plain = {
        "coin": ("input.text", {"value": "Ethereum"}),
        "prose": ("input.text", {"value": 'Top token: Ethereum. Flag bearer Ana leads. {"total_token": 120000}'}),
        "settings": ("llm", {"max_tokens": 128000, "key": "price_2024", "prompt": "password={{password}}"}),
    }
    flow = titled(build(secret | plain), titled="API key", coin="Token")
    shared = for_export(flow)
    assert shared.left_out == ["API key", *list(secret)[1:]] and "Secrets were left out of API key, copy" in shared.note
    assert shared.flow.nodes["command"].params == {"command": f"DB_PASSWORD={MASK} ./run"}
    assert json.loads(shared.flow.nodes["json"].params["value"]) == {"password": MASK, "rows": 3}
    assert for_export(build(plain)).note == ""
