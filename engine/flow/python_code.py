"""Reads the code of a Python node without running it: its `main` function, and that one's parameters."""

import ast
import warnings
from functools import lru_cache

from engine.errors import InvalidInput

MAX_CODE_CHARACTERS = 100_000


def check_code(code: str) -> None:
    _main_of(code)


def parameters_of(code: str) -> dict[str, bool]:
    """Each parameter of `main`, and whether it is required. Code with a fault further down still has them."""
    try:
        arguments = _main_of(code).args
    except InvalidInput:
        arguments = _arguments_in_signature(code)
    first_optional = len(arguments.args) - len(arguments.defaults)
    required = {one.arg: index < first_optional for index, one in enumerate(arguments.args)}
    keywords = zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
    return required | {one.arg: default is None for one, default in keywords}


@lru_cache(maxsize=64)
def _main_of(code: str) -> ast.FunctionDef:
    if len(code) > MAX_CODE_CHARACTERS:
        raise InvalidInput(f"The code has {len(code):,} characters; the limit is {MAX_CODE_CHARACTERS:,}.")
    try:
        # An odd escape in a string is the sandbox's to judge.
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(code)
    except SyntaxError as error:
        raise InvalidInput(f"Line {error.lineno or 1}: {type(error).__name__}: {error.msg}.") from None
    except (ValueError, RecursionError, MemoryError):
        raise InvalidInput("The code is nested too deeply, or is not text.") from None
    mains = [part for part in module.body if isinstance(part, ast.FunctionDef) and part.name == "main"]
    if not mains:
        raise InvalidInput("The code needs a function `def main(…):`. Its parameters are the inputs.")
    if mains[-1].args.posonlyargs:
        raise InvalidInput(f"Line {mains[-1].lineno}: inputs are passed by name, so main can't have a / among them.")
    return mains[-1]


def _arguments_in_signature(code: str) -> ast.arguments:
    """So that wires stay attached while a line of the body is half typed."""
    lines = code[:MAX_CODE_CHARACTERS].splitlines()
    start = next((index for index, line in enumerate(lines) if line.startswith("def main(")), len(lines))
    for end in range(start + 1, min(start + 30, len(lines)) + 1):
        try:
            return _main_of("\n".join([*lines[start:end], " pass"])).args
        except InvalidInput:
            continue
    return _main_of("def main(): pass").args
