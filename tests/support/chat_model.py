"""A scripted model for chats and for Build with Hermes."""

import json


def tool_call(name, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"content": None, "tool_calls": [{"id": f"call_{name}", "type": "function", "function": function}]}


def script(providers, *answers):
    """The model's answers in turn, each a message or a function of the request. Titling a chat takes none."""
    waiting = list(answers)

    def answer(body):
        if not body.get("tools") or not waiting:
            return "A title"
        upcoming = waiting.pop(0)
        return upcoming(body) if callable(upcoming) else upcoming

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
