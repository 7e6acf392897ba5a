"""Runs a Shell command node's command, and judges how it ended."""

import math
import re
from typing import Any

from engine.bridge.client import HermesError
from engine.bridge.results import failure_of, structured
from engine.errors import InvalidInput, Refused
from engine.flow.expressions.bound import parse_setting
from engine.flow.graph import Vertex
from engine.flow.model import Params
from engine.flow.typed_command import allowed_exit_codes, marked_as_typed
from engine.flow.values import MAX_CHARACTERS, to_text
from engine.nodes.definition import Call, Consent, Values
from engine.nodes.files.folders import PathSetting, folder_consents, own_folder, permitted_path
from engine.nodes.profile_parts import ProfileParts
from engine.nodes.secrets import CallSecrets
from engine.nodes.shell.filling import FilledCommand, filled_command, runs_a_value
from engine.nodes.tools.toolbox import access
from engine.nodes.tools.whole_results import refuse_lost_letters
from engine.storage.files import private_dir, size_in_words
from engine.storage.redact import redact

MAX_OUTPUT_BYTES = MAX_CHARACTERS
_FOLDER = PathSetting("folder", "read", is_folder=True)
_ADVICE_TO_A_MODEL = re.compile(r"(?<=\.) [^.]*background=true.*", re.DOTALL)
_ERROR_SHOWN = 1_000
_MAY_RUN_A_VALUE = "The command may run one of its values as code, so a person must approve it each time."


def consents_for(profile: ProfileParts, vertex: Vertex) -> list[Consent]:
    """The grant that the terminal tool needs. A secret needs it even where the settings allow that tool."""
    command, folder = vertex.params["command"], vertex.params["folder"].strip()
    secrets = _secret_names(command)
    if access("terminal", profile.settings) == "open" and not secrets:
        return folder_consents(vertex, _FOLDER)
    wires = vertex.data_wires
    where = f" in {folder}" if folder else ""
    keys = f" It is given the secret {', '.join(secrets)}." if secrets else ""
    fed = f" Wires supply its {', '.join(port for port, _, _ in wires)}." if wires else ""
    question = f"Let this node run this command{where}, also unattended?{keys}{fed}\n\n{command}"
    return [Consent("command", [command, folder, wires], question), *folder_consents(vertex, _FOLDER)]


def unattended_fault(params: Params) -> str:
    try:
        command = None if _secret_names(params["command"]) else marked_as_typed(params["command"])
        return _MAY_RUN_A_VALUE if command and runs_a_value(command, ["x"] * len(command.spans)) else ""
    except InvalidInput:
        return ""  # The node's check reports it.


def describe_command(call: Call) -> Values:
    secrets = CallSecrets(call.services.home)
    with secrets.hidden_in_errors():
        command = filled_command(call.params["command"], secrets)
    where = f" in {call.params['folder']}" if call.params["folder"].strip() else ""
    call.info["would"] = f"Would run{where}: {redact(command.text)[:2000]}"
    return {}


def run_command(call: Call) -> Values:
    secrets = CallSecrets(call.services.home)
    with secrets.hidden_in_errors():
        command = filled_command(call.params["command"], secrets)
        if command.may_run_a_value and not call.approve({"command": command.text, "description": _MAY_RUN_A_VALUE}):
            raise Refused(f"{_MAY_RUN_A_VALUE} Nobody did. Pass the value as an argument of a fixed script.")
        reply = _through_hermes(call, command)
        result = structured(reply["result"])
        if reply["output"] is None or not isinstance(result, dict) or result.get("error"):
            cause = _ADVICE_TO_A_MODEL.sub("", failure_of(result) or "It did not give the command's output.")
            raise HermesError(f"Hermes: {cause}", "tool_failed")
        stdout, stderr = reply["output"]["stdout"], reply["output"]["stderr"]
        if len(stdout.encode(errors="replace")) > MAX_OUTPUT_BYTES:
            raise InvalidInput(
                f"The command printed more than {size_in_words(MAX_OUTPUT_BYTES)}. Have it write a file."
            )
        return outputs_of_command(call, result["exit_code"], secrets.hide(stdout), secrets.hide(stderr))


def _through_hermes(call: Call, command: FilledCommand) -> dict[str, Any]:
    def approve(request: dict[str, Any]) -> bool:
        if not call.approve(request):
            remedy = " If only a value's words caused that, wire it to stdin." if call.inputs else ""
            raise Refused(f"Hermes wants an approval for it ({request['description']}), and nobody gave one.{remedy}")
        return True

    request = {
        "command": command.text,
        "folder": call.params["folder"].strip(),
        "local_folder": _local_folder(call),
        "stdin": to_text(call.inputs.get("stdin")),
        "secrets": command.variables,
        "most_bytes": MAX_OUTPUT_BYTES,
        "timeout_s": math.ceil(call.timeout_s) + 5,
    }
    reply: dict[str, Any] = call.services.bridge.call(
        "toolbox.pipe", request, cancellation=call.cancellation, approve=approve, timeout_s=None
    )
    return reply


def outputs_of_command(call: Call, status: int, stdout: str, stderr: str) -> Values:
    if stderr.strip():
        call.info["stderr"] = redact(stderr)
    if status not in allowed_exit_codes(call.params["allow_exit_codes"]):
        # Masked before the cut, since half of a secret would not be known for one.
        cause = redact(stderr.strip() or stdout[-20_000:].strip())[-_ERROR_SHOWN:]
        raise HermesError(f"It exited with status {status}. {cause}".strip(), "tool_failed")
    refuse_lost_letters(call, stdout)
    # One line is a value, such as a date or a path. Several are a text, which stays as it is.
    line = stdout.removesuffix("\n")
    return {"text": stdout if "\n" in line else line, "exit_code": status, "stderr": stderr}


def _local_folder(call: Call) -> str:
    """Where the command starts if Hermes runs it on this machine."""
    own = private_dir(own_folder(call.services.home, call.flow_id))
    typed = call.params["folder"].strip()
    return str(permitted_path(call, _FOLDER, typed) if typed else own)


def _secret_names(command: str) -> list[str]:
    try:
        return sorted(parse_setting(command, "text").reads.secrets)
    except InvalidInput:
        return []  # The node's check reports it.
