"""Reads and checks the settings of a Tool step node."""

from typing import Any

from engine.errors import InvalidInput
from engine.flow.model import Params
from engine.flow.step_dates import dates_in
from engine.flow.step_dependencies import dependencies_in
from engine.flow.step_parameters import check_name, fill_arguments
from engine.storage.files import parse_json

EXPECTED = {"file_exists": "path", "output_contains": "text"}
"""The kinds of checkpoint that need a value, and what Taskreel and agents call it."""


def check_step(params: Params) -> None:
    check_expectation(params["checkpoint"], params["expect"])
    dependencies_in(params["dependencies"])
    dates_in(params.get("dates"))
    arguments = arguments_in(params)
    fill_arguments(params["tool"], arguments, {check_name(name): "" for name in params["parameters"]})


def check_expectation(checkpoint: str | None, expect: str) -> None:
    if checkpoint in EXPECTED and not expect:
        raise InvalidInput(f"The checkpoint {checkpoint} needs a {EXPECTED[checkpoint]}.")


def arguments_in(params: Params) -> dict[str, Any]:
    stored = params["arguments"]
    arguments = parse_json(stored, "Arguments") if isinstance(stored, str) else stored
    if not isinstance(arguments, dict):
        raise InvalidInput('The arguments must be a JSON object, such as {"command": "ls"}.')
    return arguments
