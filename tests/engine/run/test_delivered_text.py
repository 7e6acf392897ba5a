import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.home.profiles import Home
from engine.home.secrets import mask_secrets_of
from engine.records.masking import record_for_program
from engine.run.delivery import defused, job_failure, outcome_text
from engine.storage.redact import MASK
from tests.engine.storage.test_redact import HARMLESS, SHAPES
from tests.support.flows import build, run
from tests.support.hermes import HERMES_IS_0_19

LOOKALIKES = [
    *HARMLESS,
    "Top token: Ethereum",
    "Flag bearer Ana leads. The bearer responsibilities",
    '{"total_token": 12000, "password": "forgotten"}',
    "password=",
    "Secret: Santa",
    "https://example.org/sk-hynix-profit-soars-in-2024-4f8a2b9c01?key=chapter-1",
    "https://example.org/xai-announces-a-new-model-today",
    "ASIAPACIFICREGIONSALES",
    "http://example.org:8080,ada@example.org",
    "postgres://user:password@localhost/shop",
    "-----BEGIN PRIVATE KEY----- is how such a file starts.",
]


@pytest.fixture(autouse=True)
def _secrets(home):
    (home / ".env").write_text(f"DB_PASSWORD={'q7Zp2Lx9' * 8}\nHOST=example.org\nDEBUG=true\n")
    mask_secrets_of(home)


def outcome(workspace, node, limit=1000):
    return outcome_text(workspace.runs.view(run(workspace, build({"a": node}))["id"]), limit)


@given(st.lists(st.sampled_from(LOOKALIKES) | st.text()), st.sampled_from([" ", "\n", "\r\n"]))
def test_delivered_text_without_secrets_is_unchanged(parts, separator):
    assert defused(separator.join(parts)) == separator.join(parts)


def test_unmistakable_keys_are_never_delivered():
    assert {defused(shape) for shape in SHAPES} == {MASK}
    assert defused("postgres://ada:s3cr3t@db/shop") == f"postgres://ada:{MASK}@db/shop"


def test_a_json_result_is_delivered_as_it_is(workspace):
    value = {"total_token": 12000, "token": "ETH", "note": "Top token: Ethereum"}
    assert json.loads(outcome(workspace, ("input.json", {"value": json.dumps(value)}))) == value


def test_a_cut_delivery_says_so_at_both_ends_even_if_masks_shorten_it(workspace):
    text = outcome(workspace, ("input.text", {"value": f"{'q7Zp2Lx9' * 8} " * 200}))
    assert text.startswith("[The first 1,000 of 2,199 characters]") and "The rest is in Clew" in text
    assert "q7Z" not in text


def test_a_piped_record_keeps_its_results():
    nodes = {
        "key": {"type": "input.text", "title": "api_key", "outputs": {"text": "open-sesame"}},
        "coin": {"type": "input.text", "title": "Token", "outputs": {"text": "Top token: Ethereum"}},
        "sum": {"outputs": {"value": {"total_token": 12000}}, "error": "401 for token=abcd1234"},
    }
    masked = record_for_program({"nodes": nodes})["nodes"]
    assert masked["key"]["outputs"] == {"text": MASK} and masked["coin"] == nodes["coin"]
    assert masked["sum"] == nodes["sum"] | {"error": f"401 for token={MASK}"}


def test_a_failure_fits_what_hermes_delivers(hermes, home):
    cause = "Search: HTTP 429. " + "Slow down. " * 30
    text = job_failure(f"{cause} · Finish it in Clew, or with `clew flow resume r_0123456789`.", Home(home))
    delivered = f"Script exited with code 1 stderr: {text}"[:177]
    assert delivered.endswith("… · `clew flow resume r_0123456789`") and text.endswith("Slow down. " * 30)
    assert ("429" in delivered) != HERMES_IS_0_19


def test_a_failure_on_a_kept_answer_names_the_resume_that_asks_again(hermes, workspace, providers):
    providers.answer = lambda body: "No JSON here."
    nodes = {"ask": ("llm.complete", {"template": "List them."}), "pick": ("json.pick", {"path": "a"})}
    run_id = run(workspace, build(nodes, "ask.text pick.data"))["id"]
    assert outcome_text(workspace.runs.view(run_id)).endswith(f"`clew flow resume {run_id} --redo pick`.")
