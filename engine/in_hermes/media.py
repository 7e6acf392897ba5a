"""What the media presets need of Hermes beyond its tools."""

import asyncio
import json
from contextlib import suppress
from typing import Any

from . import private
from .calls import BridgeCall, HermesChanged, Refusal, method


@method
def describe(call: BridgeCall, image: str, question: str) -> Any:
    """The text route of `vision_analyze`, for when the tool itself answers with the picture."""
    from hermes_cli.config import load_config
    from tools.vision_tools import vision_analyze_tool

    model = ((load_config().get("auxiliary") or {}).get("vision") or {}).get("model")
    result = json.loads(asyncio.run(vision_analyze_tool(image, question, model or None)))
    if not result.get("success"):
        raise Refusal(f"The vision model did not answer: {result.get('error') or result.get('analysis')}", "provider")
    return result


@method
def speech_limit(call: BridgeCall) -> int | None:
    """The length at which `text_to_speech` cuts a text off without saying so. None if it reads any length."""
    with suppress(HermesChanged):
        private.SPLIT_SPEECH.get()
        return None
    with suppress(HermesChanged):
        settings = private.SPEECH_SETTINGS.get()()
        return int(private.SPEECH_LIMIT.get()(private.SPEECH_PROVIDER.get()(settings), settings))
    return None
