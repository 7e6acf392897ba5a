"""Answering Ask me from a chat, with the one-time code that was sent there."""

import msgspec

from engine.api.core.context import Context
from engine.api.core.use_case import command
from engine.errors import NotFound, Refused
from engine.records.header import RunHeader
from engine.records.steps import Rejection


@command(by="no_agent")
def answer_with_code(context: Context, code: str, approved: bool, reason: str = "", chat: str = "") -> RunHeader:
    """`chat` is `platform:id`, if Hermes says it. The run goes on in a process of its own, which delivers its end."""
    from engine.nodes.families.ask import CHAT_CONSENT
    from engine.run.chat_codes import ChatCodes
    from engine.triggers.detached import spawn
    from engine.triggers.scripts import TRIGGER_LINK, Link

    workspace = context.workspace
    issued = ChatCodes(workspace.data_dir).redeem(code, chat)
    if not CHAT_CONSENT.is_held(workspace, issued.flow_id, issued.node_id):
        raise Refused("That question may no longer be answered from a chat. Answer it in Clew.")
    view = workspace.runs.view(issued.run_id)
    question = next((asked for asked in view.questions() if asked.id == issued.question_id), None)
    if question is None:
        raise NotFound("That question is no longer waiting.")
    if not question.has_expired:
        workspace.runs.signals.send(issued.run_id, question.id, approved or Rejection(reason))
    link = Link(view.header.flow_id, run=issued.run_id, version=TRIGGER_LINK)
    spawn(workspace, ["agent", "job", msgspec.json.encode(link).decode()])
    question.refuse_if_expired()
    return view.header
