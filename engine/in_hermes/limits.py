"""Lifts the limits that Hermes puts on a tool's result for a model's sake. A flow needs the data whole.

Where one can't be lifted, the result still says that it was cut, and Clew fails the node.
"""

import os
import re
from contextlib import suppress

from . import private
from .calls import HermesChanged

# A little above the largest value that a wire takes, so that Clew's own message is the one that names the limit.
_MOST = 24 * 1024 * 1024
_MOST_COLUMNS = 16_384
# Of these files Hermes would give a summary in place of the content.
_SUMMARISED = frozenset({".ipynb", ".db", ".sqlite", ".sqlite3"})
_LONGEST_COMMAND_S = 24 * 3600


def lift_before_import() -> None:
    # Past this timeout Hermes would start a command in the background, and answer at once.
    os.environ.setdefault("TERMINAL_MAX_FOREGROUND_TIMEOUT", str(_LONGEST_COMMAND_S))
    # This guard makes a model read a file before replacing it. In a flow, the user's grant decides.
    os.environ["HERMES_DISABLE_FILE_STATE_GUARD"] = "1"


def lift_result_limits() -> None:
    with suppress(ImportError):
        from tools import code_execution_tool, read_extract, tool_output_limits

        limits = tool_output_limits.get_tool_output_limits()
        tool_output_limits.get_tool_output_limits = lambda: dict.fromkeys(limits, _MOST)
        code_execution_tool.MAX_STDOUT_BYTES = _MOST
        read_extract.EXTRACTABLE_EXTENSIONS -= _SUMMARISED
    with suppress(HermesChanged):
        # It takes a path with a blank in it for a complaint of the search program's, and leaves the file out.
        known = private.SEARCH_RESULT_LINE.get().pattern
        private.SEARCH_RESULT_LINE.replace(re.compile(rf"{known}|^(?!error:)[^\s:][^\n]*/"))
    replacements: list[tuple[private.PrivateName, object]] = [
        # Its guesses would put stubs into data that a later step writes back. Clew masks secrets on the way out.
        (private.REDACTS_RESULTS, False),
        (private.MAX_READ_CHARACTERS, lambda: _MOST),
        (private.CUT_PAGE, lambda content, *_, **__: (content, False)),
        (private.MATCHES_PACKED_FROM, _MOST),
        (private.MAX_SHEET_ROWS, _MOST),
        (private.MAX_SHEET_COLUMNS, _MOST_COLUMNS),
    ]
    for name, value in replacements:
        with suppress(HermesChanged):
            name.replace(value)


def lift_mcp_limits() -> None:
    with suppress(HermesChanged):
        private.TEXT_REPEATS_STRUCTURE.replace(lambda *_: False)
