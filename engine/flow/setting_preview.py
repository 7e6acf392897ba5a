"""What a setting comes to on the data at hand. It reads no secret, and says when it has seen only a part."""

import re
import time
from collections.abc import Collection, Mapping
from typing import Any, Literal
from urllib.parse import quote

import msgspec
from msgspec import Struct

from engine.errors import InvalidInput
from engine.flow.expressions.addresses import address_of
from engine.flow.expressions.bound import BoundExpression, BoundTemplate, SettingTemplate
from engine.flow.expressions.lexing import STRING, expression_spans
from engine.flow.expressions.operators import as_json, described
from engine.flow.expressions.preview import evaluate
from engine.flow.expressions.program import ValueText, value_text
from engine.flow.expressions.scope import RunClock
from engine.flow.filling import filled_value
from engine.flow.graph import Vertex
from engine.flow.mapping import ITEM, items_port, wire_into
from engine.flow.ports import FieldPorts, bare_names
from engine.flow.setting import ALL_NAMES, Setting
from engine.flow.values import as_list, json_setting, to_text
from engine.storage.redact import MASK, redact, start_with_whole_secrets

MOST_SECONDS = 0.25
LONGEST_PREVIEW = 20_000
_ITEMS_TRIED, _ITEMS_SHOWN = 200, 3
_CUT = "…"
_PLAIN_PATH = re.compile(rf"\w+(?:\.\w+|\[(?:\d+|{STRING})\])+")
_ON_A_SAMPLE = "On a sample only. The whole data may give another result."


class SettingPreview(Struct, frozen=True):
    state: Literal["value", "fault", "unknown", "slow"]
    text: str
    """The value, the fault, or why there is neither."""
    caveat: str = ""
    """Why a run may give something else."""


def preview_of(
    vertex: Vertex, setting: Setting, inputs: Mapping[str, Any], cut: Collection[str] = ()
) -> SettingPreview | None:
    """None for a setting that has nothing to evaluate. `cut` names the inputs of which only the start is at hand."""
    parsed = vertex.parsed(setting.name)
    if parsed is None or not parsed.has_expressions or ALL_NAMES in setting.given:
        return None
    port = items_port(vertex, setting)
    if not port and not parsed.reads.names.keys().isdisjoint(setting.given):
        return SettingPreview("unknown", "Its result is known only while the node runs.")
    names = [name for name in (port, *parsed.reads.names) if name and name not in setting.given]
    if unwired := [name for name in names if _is_needed(parsed, name) and not wire_into(vertex, name)]:
        return SettingPreview("unknown", f"{unwired[0]} has no wire yet.")
    if missing := [name for name in names if wire_into(vertex, name) and name not in inputs]:
        return SettingPreview("unknown", f"No data for {missing[0]} yet. Run the nodes before this one.")
    values = {name: inputs[name] for name in names if name in inputs}
    sampled = {name: values[name] for name in values if name in cut and name in parsed.reads.names}
    caveats = [_ON_A_SAMPLE] if sampled and not _reads_only_whole_parts(setting, parsed, sampled) else []
    clock, started = RunClock(time.time(), most_seconds=MOST_SECONDS), time.thread_time()
    try:
        if port:
            expression = BoundExpression(setting.title, parsed.shape, values, clock)
            text, seen = _for_items(setting, expression, as_list(values[port]), port in cut)
            has_cut_text = port in cut and f'{_CUT}"' in _json(as_list(values[port])[:_ITEMS_TRIED])
            caveats += [*seen, "Long texts in them are cut."] if has_cut_text else seen
        else:
            text = _shown(_value(vertex, setting, parsed, values, clock), setting)
    except (InvalidInput, RecursionError) as error:
        if time.thread_time() - started > MOST_SECONDS:
            return SettingPreview("slow", "It takes too long to show here. Try the node to see its result.")
        cause = str(error).removeprefix(setting.title).lstrip(":, ")
        cause = f"I{cause[1:]}" if cause.startswith(("item ", "it ")) and not cause.startswith("item has") else cause
        return SettingPreview("fault", redact(cause), " ".join(caveats))
    if len(text) > LONGEST_PREVIEW:
        caveats.append(f"The first {LONGEST_PREVIEW:,} of {len(text):,} characters.")
    if parsed.reads.clock:
        caveats.append("By this computer's clock and time zone. A run uses Hermes'.")
    if setting.editor == "shell" or setting.name in vertex.spec.code_inputs:
        caveats.append("A run quotes each value.")
    # Masked before it is cut, so that no part of a secret is left at its end.
    start = redact(start_with_whole_secrets(text, 2 * LONGEST_PREVIEW))
    return SettingPreview("value", start[:LONGEST_PREVIEW], " ".join(caveats))


def brief(value: Any) -> str:
    """A value in a few words, to stand beside its name."""
    if isinstance(value, dict):
        return f"{{{', '.join(list(value)[:6])}{', …' if len(value) > 6 else ''}}}"
    if isinstance(value, list):
        # A sample's length is not that of its list.
        return "list" if value else "empty list"
    return " ".join(_json(value[:80] if isinstance(value, str) else value).split())


def _is_needed(parsed: SettingTemplate, name: str) -> bool:
    return parsed.reads.names.get(name, True)


def _reads_only_whole_parts(setting: Setting, parsed: SettingTemplate, samples: dict[str, Any]) -> bool:
    """Whether each use of a sample is a plain path to one short value, which the whole data has too."""
    if not isinstance(text := parsed.typed, str):
        return False
    for span in expression_spans(text, setting.syntax != "expression"):
        source = text[span.inner_start : span.inner_end].strip()
        if samples.keys().isdisjoint(re.findall(r"\w+", source)):
            continue
        try:
            part = evaluate(source, samples) if _PLAIN_PATH.fullmatch(source) else []
        except InvalidInput:
            return False
        if isinstance(part, list | dict) or (isinstance(part, str) and part.endswith(_CUT)):
            return False
    return True


def _value(vertex: Vertex, setting: Setting, parsed: SettingTemplate, values: dict[str, Any], clock: RunClock) -> Any:
    value = filled_value(setting, parsed, values, clock)
    if isinstance(value, BoundExpression):
        return value.holds() if setting.name == "condition" else value()
    if not isinstance(value, BoundTemplate):
        return value
    if isinstance(vertex.spec.more_inputs, FieldPorts) and parsed.is_plain and (names := bare_names(parsed.typed)):
        return {name: values.get(name) for name in names}
    if setting.editor == "address":
        # Masked first, since a secret may not be known for one once it is escaped.
        pieces = [_masked_piece(piece) for piece in value.pieces(lambda name: MASK)]
        return address_of(pieces, lambda piece: False).replace(quote(MASK), MASK)
    filled = value.render(secret=lambda name: MASK)
    return json_setting(filled, setting.title) if parsed.form == "json" and setting.editor == "rows" else filled


def _masked_piece(piece: str) -> str:
    return value_text(shown) if isinstance(piece, ValueText) and (shown := redact(str(piece))) != piece else piece


def _for_items(setting: Setting, expression: BoundExpression, items: list[Any], is_cut: bool) -> tuple[str, list[str]]:
    tried = items[:_ITEMS_TRIED]
    is_whole = not is_cut and len(tried) == len(items)
    if not tried:
        return "The list is empty.", []
    if setting.name == "where":
        kept = sum(map(bool, expression.holds_for_each(tried)))
        which = f"{len(tried):,}" if is_whole else f"the first {len(tried):,}"
        return f"Keeps {kept:,} of {which} {ITEM}s", [] if is_whole else ["The list has more."]
    lines = [_json(value) for value in expression.each(tried)[:_ITEMS_SHOWN]]
    if is_whole and len(tried) <= _ITEMS_SHOWN:
        return "\n".join(lines), ["One line for each item."]
    return "\n".join(lines), [f"For the first {len(lines)} {f'of {len(items):,} ' if not is_cut else ''}items."]


def _shown(value: Any, setting: Setting) -> str:
    if value is None:
        return described(value)
    if isinstance(value, str):
        is_typed = setting.syntax == "expression" or not value.strip()
        return _json(value) if is_typed else value
    return to_text(value)


def _json(value: Any) -> str:
    return msgspec.json.format(msgspec.json.encode(as_json(value)), indent=0).decode()
