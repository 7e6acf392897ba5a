"""Secrets stay on the server while what holds them is edited."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from engine.api import Actor, flows, runs, secrets, texts
from engine.api.texts import ChangedOnDisk, TextRef
from engine.errors import Refused
from engine.remote.errors import UnknownStandIn
from engine.remote.stand_ins import StandIns
from engine.storage.redact import STAND_IN, redact
from tests.support.crons import KEY, put
from tests.support.flows import build
from tests.support.piped import PipedServer

PRIVATE_KEY = "-----BEGIN PRIVATE KEY-----\r\nMIIEvQIBADANBgkqhkiG9w0BAQEF\r\nAASCBKcwggSjAgEAAoIBAQC7VJT\r\n-----END"
SCRIPT = TextRef("script", "a.py")
PIECES = st.sampled_from(
    [
        KEY,
        PRIVATE_KEY,
        "password: ",
        "token=",
        "hunter22",
        "{{",
        "}}",
        '"',
        "'",
        "\\",
        "\n",
        " ",
        "é",
        "REDACTED_",
        "0a",
    ]
)
TEXTS = st.lists(PIECES, max_size=12).map("".join)
VALUES = st.recursive(
    TEXTS | st.integers(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["token", "a", KEY]), inner),
    max_leaves=6,
)


@pytest.fixture
def server(workspace):
    return PipedServer(workspace)


@pytest.fixture
def window(server):
    with server.api(Actor("person", takes_stand_ins=True)) as api:
        yield api.revealing()


@given(VALUES)
def test_what_is_withheld_comes_back_exactly(value):
    stand_ins = StandIns("key")
    assert stand_ins.put_back(stand_ins.withhold(value, None)) == value


def test_lines_stay_and_a_key_is_known_in_the_pieces_of_a_comparison():
    lines = PRIVATE_KEY.splitlines(keepends=True)
    pieces, whole = StandIns("key").withhold((lines, PRIVATE_KEY), None)
    assert pieces == whole.splitlines(keepends=True)
    assert whole.count("\r\n") == 3 and "MIIE" not in whole and "AASC" not in whole


def test_a_node_keeps_its_ports_and_runs_with_its_secrets(window, workspace):
    template = f'{{{{ {{"token": user.token}} }}}} password=ab{{{{tail}}}}cdef {{{{ "{KEY}" }}}}'
    flow = build({"pin": ("input.text", {"value": "471"}), "text": ("text.template", {"template": template})})
    flow = replace(flow, nodes=flow.nodes | {"pin": replace(flow.nodes["pin"], title="Password")})
    stored = workspace.library.add(flow)
    opened = flows.open_for_editing(window, stored.id).stored
    assert KEY not in repr(opened) and STAND_IN.fullmatch(opened.nodes["pin"].params["value"])
    ports = [list(workspace.catalog.graph(each).vertices["text"].inputs) for each in (opened, stored)]
    assert ports[0] == ports[1] and {"user", "tail"} <= set(ports[0])
    flows.save(window, replace(opened, description="Edited"), opened)
    assert workspace.library.get(stored.id).nodes == stored.nodes
    alone = flows.FlowDocument(replace(opened, nodes={"pin": opened.nodes["pin"]}))
    run = runs.wait(window, runs.start(window, alone, runs.RunChoices()).id, 30)
    assert runs.record(window.masked_as("none"), run.id)["nodes"]["pin"]["outputs"] == {"text": "471"}


@pytest.mark.parametrize("damage", [lambda word: word[:-1], lambda word: word[2:], lambda word: word[:-1] + "z"])
def test_a_damaged_stand_in_is_never_saved(window, home, damage):
    path = put(home / "scripts" / "a.py", f"key = '{KEY}'\n")
    text = texts.read(window, SCRIPT)
    with pytest.raises(UnknownStandIn):
        texts.save(window, SCRIPT, text, STAND_IN.sub(lambda word: damage(word[0]), text))
    assert KEY in path.read_text()


def test_an_edit_outlives_the_engine_and_a_conflict_gives_no_secret(window, server, home):
    path = put(home / "scripts" / "a.py", f"key = '{KEY}'\n")
    text = texts.read(window, SCRIPT)
    server.start_engine()
    server.cut()
    texts.history(window, SCRIPT)
    texts.save(window, SCRIPT, text, f"{text}print(key)\n")
    assert path.read_text() == f"key = '{KEY}'\nprint(key)\n"
    with pytest.raises(ChangedOnDisk) as conflict:
        texts.save(window, SCRIPT, text, "")
    assert conflict.value.current == f"{text}print(key)\n" and KEY not in text


def test_only_a_reveal_fetches_the_secret(window, home):
    put(home / "scripts" / "a.py", KEY)
    word = texts.read(window, SCRIPT)
    assert redact(word) == "[REDACTED]"
    assert secrets.reveal(window, word) == word
    assert secrets.reveal(window.masked_as("none"), word) == KEY
    with pytest.raises(Refused):
        secrets.reveal(window.masked_as("none").as_agent(), word)
