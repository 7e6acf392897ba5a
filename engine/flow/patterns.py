"""Compiles the regular expressions that users type, within limits."""

import math
import re
from functools import lru_cache
from typing import Any

from engine.errors import InvalidInput

MAX_PATTERN = 512
_MAX_REPEATS = 20_000


@lru_cache(maxsize=256)
def compile_pattern(pattern: str, case_sensitive: bool) -> Any:
    import regex

    if len(pattern) > MAX_PATTERN:
        raise InvalidInput(f"The pattern has {len(pattern)} characters; the limit is {MAX_PATTERN}.")
    # Compiling unrolls counted repeats and has no timeout.
    counts = re.findall(r"(\)?)\s*\{\s*(\d+)", pattern)
    on_groups = math.prod(max(1, int(count)) for group, count in counts if group)
    if on_groups * max((int(count) or 1 for group, count in counts if not group), default=1) > _MAX_REPEATS:
        raise InvalidInput(f"The pattern's counted repeats multiply to more than {_MAX_REPEATS:,}.")
    try:
        return regex.compile(pattern, 0 if case_sensitive else regex.IGNORECASE)
    except (regex.error, RecursionError) as error:
        raise InvalidInput(f"The pattern is not a valid regular expression: {error}.") from None
