"""What the Send message node does."""

import re
from pathlib import Path

from engine.bridge.client import BridgeLost, HermesError
from engine.bridge.results import failure_of
from engine.errors import InvalidInput, Refused
from engine.flow.graph import Vertex
from engine.flow.values import defuse, media_of
from engine.nodes.definition import Call, Consent, Values
from engine.nodes.files.paths import is_inside, readable, spelled_path
from engine.nodes.files.store import check_file
from engine.storage.files import MIB
from engine.storage.grants import Grants
from engine.storage.redact import without_secrets

MAX_CHARACTERS = 100_000
MAX_ATTACHMENT_BYTES = 100 * MIB
# Hermes reads the tag in any case, but only before a path or a quotation: "Social media: a study" is just words.
_MEDIA_TAG = re.compile(r"""MEDIA:|(?i:media:\s*(?:[`"'/~]|[a-z]:[/\\]))""")
_CHOOSE = "choose_recipient"
_UNCONFIRMED = "so delivery unconfirmed. Look in the chat before you send it again."


def consents(vertex: Vertex) -> list[Consent]:
    target = vertex.params["target"].strip()
    text = Consent("send", target, f"Let this node send messages to {target}, also when nobody is watching?")
    files = Consent("send_files", target, f"Let this node also send files from its run to {target}?")
    if not target:
        return []
    needed = [text, *_consents_to_choose(vertex, target)]
    return [*needed, files] if any(edge.target_port == "attachment" for edge in vertex.incoming) else needed


def _consents_to_choose(vertex: Vertex, target: str) -> list[Consent]:
    """A recipient with expressions can be anybody, so whoever wires another value to it needs the grant again."""
    if (parsed := vertex.parsed("target")) is None:
        return []
    names = parsed.reads.names
    wires = sorted((e.target_port, e.source, e.source_port) for e in vertex.incoming if e.target_port in names)
    platform, colon, _ = (parsed.parts[0] or "").strip().partition(":")
    anybody = f"any chat on {platform}" if colon else "any chat on any platform"
    question = f"Let {' and '.join(names) or 'its expression'} choose the recipient, which may be {anybody}?"
    return [Consent(_CHOOSE, [target, wires], question)]


def drop_other_grants(grants: Grants, flow_id: str, node_id: str, target: str) -> None:
    """A grant for another recipient goes for good, so that changing back does not revive it."""

    def is_kept(node: str, kind: str) -> bool:
        return node != node_id or grants.holds(flow_id, node, "send" if kind == _CHOOSE else kind, target)

    grants.keep_only(flow_id, is_kept)


def permit(call: Call) -> None:
    # The file may have been edited by hand, which no save saw. Merely asking whether it can run changes nothing.
    if call.run_id:
        typed = call.vertex.params["target"].strip()
        drop_other_grants(call.services.grants, call.flow_id, call.vertex.node.id, typed)
    _check_consent(call)


def _check_consent(call: Call) -> None:
    if not (needed := consents(call.vertex)):
        raise InvalidInput("It has no recipient. Choose one, or type one such as telegram:12345.")
    target, lacking = needed[0].scope, [consent.kind for consent in needed if not call.granted(consent)]
    if lacking == ["send_files"]:
        raise Refused(f"Sending files to {target} needs its own grant, on the card or with `clew flow grant`.")
    if lacking:
        raise Refused(f"Sending to {target} is off. Allow it on the card, or with `clew flow grant`.")


def describe(call: Call) -> Values:
    text, file = _content(call)
    attached = f" with the file {file.name}" if file else ""
    call.info["would"] = f"Would send to {call.params['target'].strip() or 'nobody'}{attached}: {text}"
    return {}


def _content(call: Call) -> tuple[str, Path | None]:
    wired = call.inputs.get("message")
    text = without_secrets(call.params["message"] if wired is None else wired).strip()
    if len(text) > MAX_CHARACTERS:
        raise InvalidInput(f"The message has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}.")
    if _MEDIA_TAG.search(text):
        raise Refused("The message has MEDIA: in it, which Hermes would take for a file to attach. Nothing was sent.")
    file = _attachment(call)
    if not text and not file:
        raise InvalidInput("The message is blank. Type one, or wire one in.")
    return text, file


def send(call: Call) -> Values:
    target, (text, file) = call.params["target"].strip(), _content(call)
    if not target:
        raise InvalidInput("The Recipient gives nothing, so nothing was sent.")
    # The tag goes last: for a suffix such as .glb, Hermes cuts it out twice, and with it as much text as follows.
    message = f'{text}\n\nMEDIA:"{file}"' if file else text
    # Hermes starts and loads its senders here, so that no time passes between the last check and the sending.
    call.hermes("messages.prepare", message=message, files=[str(file)] if file else [])
    with call.services.grants.frozen():
        _check_consent(call)
    call.info["if_interrupted"] = f"No answer came within {call.timeout_s:g} s, {_UNCONFIRMED}"
    try:
        result = defuse(call.hermes("messages.send", target=target, message=message))
    except BridgeLost:
        raise BridgeLost(f"Hermes stopped while it was sending, {_UNCONFIRMED}") from None
    failure = failure_of(result)
    if failure and not re.search(r"time(?:d ?)?out|: *$", failure, re.IGNORECASE):
        raise HermesError(f"Sending to {target} failed: {failure}", "send_failed")
    if result.get("success") is not True or result.get("skipped"):
        call.info["outcome"] = "unknown"
        raise HermesError(f"{target} did not confirm the message, {_UNCONFIRMED}", "unconfirmed")
    warnings = " ".join(map(str, result.get("warnings") or ()))
    if file and warnings:
        raise HermesError(f"The text was sent to {target}, but the file may not have been: {warnings}", "send_failed")
    if warnings:
        call.info["note"] = warnings
    return {"result": result, "text": f"Sent to {target}."}


def _attachment(call: Call) -> Path | None:
    if not any(edge.target_port == "attachment" for edge in call.vertex.incoming):
        return None
    files = [media for value in call.inputs.get("attachment") or () if (media := media_of(value))]
    if len(files) != 1:
        raise InvalidInput(f"A message takes one attachment, but was given {len(files)}. Nothing was sent.")
    real = readable(spelled_path(files[0]["path"]), call.services.home)
    if not is_inside(real, call.folder):
        raise Refused(f"{real.name} is not a file of this run, so it is not sent.")
    check_file(real, MAX_ATTACHMENT_BYTES)
    if not real.stat().st_size:
        raise InvalidInput(f"{files[0].get('file')} is empty, so it is not sent.")
    return real
