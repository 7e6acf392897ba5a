import asyncio
import queue
import sys

import pytest

from engine.api import Actor, Api, build, chat
from engine.chat.events import TextChunk
from engine.chat.passages import Passages
from engine.errors import NotFound, Refused
from engine.flow.model import Flow
from tests.support.serialised import api_of

SECRET = "ghp_" + "A1" * 18
# Speaks the protocol: it streams the secret a character at a time, asks for permission, and says what it was told.
AGENT = f"""
import json, sys
def write(**message): print(json.dumps({{"jsonrpc": "2.0", **message}}), flush=True)
def say(text):
    update = {{"sessionUpdate": "agent_message_chunk", "content": {{"type": "text", "text": text}}}}
    write(method="session/update", params={{"sessionId": "s", "update": update}})
write(id=json.loads(input())["id"], result={{"protocolVersion": 1}})
write(id=json.loads(input())["id"], result={{"sessionId": "s"}})
prompt = json.loads(input())["id"]
for character in "It is {SECRET}.": say(character)
options = [{{"optionId": "yes", "name": "Allow once", "kind": "allow_once"}}]
write(id="q", method="session/request_permission", params={{"toolCall": {{"title": "rm"}}, "options": options}})
say(json.loads(input())["result"]["outcome"]["optionId"])
import time; time.sleep(0.2)
write(id=prompt, result={{"stopReason": "end_turn"}})
sys.stdin.read()
"""


def test_a_streamed_secret_is_masked_and_only_a_person_answers(api, monkeypatch):
    monkeypatch.setattr("engine.chat.session._launch", lambda *_: ([sys.executable, "-c", AGENT], {}))
    heard = queue.Queue()
    for kind in (chat.ChatUpdated, chat.ChatToolUsed):
        api.subscribe(kind, lambda event: heard.put(event.news))
    chat_id, passages = chat.start(api), {}

    def read_until(kind):
        while not isinstance(news := heard.get(timeout=60), kind):
            if isinstance(news, chat.ChatText):
                assert SECRET not in news.text
                passages[news.number] = news.text
        return news

    chat.send(api, chat_id, "Hello")
    request = read_until(chat.PermissionRequest)
    for kind in ("agent", "nobody"):
        with pytest.raises(Refused):
            chat.answer(Api(api.connection, Actor(kind)), chat_id, request.id, "no")
    chat.answer(api, chat_id, request.id, "yes")
    assert read_until(chat.TurnEnded).reason == "end_turn"
    assert list(passages.values()) == ["It is [REDACTED].", "yes"]
    chat.close(api, chat_id)
    with pytest.raises(NotFound):
        chat.send(api, chat_id, "Hello")


def test_reasoning_and_reply_are_passages_of_their_own():
    async def stream():
        passages = Passages(reported.append)
        for chunk in (TextChunk("Hm", True), TextChunk("m.", True), TextChunk("Do"), TextChunk("ne.")):
            passages.add(chunk)
        passages.end()

    reported = []
    asyncio.run(stream())
    assert [(each.text, each.thought) for each in reported] == [("Hmm.", True), ("Done.", False)]
    assert reported[0].number != reported[1].number


def test_an_agent_neither_chats_nor_builds(workspace):
    with api_of(workspace, Actor("agent")) as agent:
        for request in (lambda: chat.start(agent), lambda: build.propose(agent, Flow(), "Greet")):
            with pytest.raises(Refused, match="An agent can't"):
                request()


def test_a_read_only_profile_has_no_chat(workspace):
    with api_of(workspace, Actor("person", read_only=True)) as reader:
        assert "read-only" in chat.obstacle(reader)
