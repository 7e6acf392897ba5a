"""A scripted model for chats and for Build with Hermes."""

import json


def tool_call(name, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"content": None, "tool_calls": [{"id": f"call_{name}", "type": "function", "function": function}]}


def as_offered(function, body):
    """A tool that Hermes hides from the model is reached through its wrapper."""
    offered = {tool["function"]["name"] for tool in body["tools"]}
    if function["name"] in offered or "tool_call" not in offered:
        return function
    entry = {"name": function["name"], "arguments": json.loads(function["arguments"])}
    return {"name": "tool_call", "arguments": json.dumps({"calls": [entry]})}


def script(providers, *answers):
    """The model's answers in turn, each a message or a function of the request. Titling a chat takes none."""
    waiting = list(answers)

    def answer(body):
        if not body.get("tools") or not waiting:
            return "Work on a flow"
        upcoming = waiting.pop(0)
        message = upcoming(body) if callable(upcoming) else upcoming
        if not isinstance(message, dict) or "tool_calls" not in message:
            return message
        calls = [call | {"function": as_offered(call["function"], body)} for call in message["tool_calls"]]
        return message | {"tool_calls": calls}

    providers.answer = answer


def proposal(*ops, summary="Done."):
    return json.dumps({"summary": summary, "ops": ops})


GREETER = (
    {"op": "set_meta", "name": "Greeter"},
    {"op": "add_node", "type": "input.text", "ref": "who", "title": "Who", "params": {"value": "Ada"}},
    {"op": "add_node", "type": "llm.complete", "ref": "ask", "title": "Greet", "params": {"template": "Hi {{who}}"}},
    {"op": "add_node", "type": "output.preview", "ref": "show", "title": "Greeting"},
    {"op": "connect", "from": "who.text", "to": "ask.who"},
    {"op": "connect", "from": "ask.text", "to": "show.value"},
)
