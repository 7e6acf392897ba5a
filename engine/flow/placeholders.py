"""How the steps of routines spell a parameter."""

import re

_NAME = r"[^\W\d]\w*"
UNSPACED_PLACEHOLDER = re.compile(rf"\{{\{{({_NAME})\}}\}}")
"""The only form that a Tool step fills. Its arguments are recorded as they ran, and may hold another program's
template, whose `{{ name }}` must stay text."""


def placeholder_for(name: str) -> str:
    return "{{" + name + "}}"
