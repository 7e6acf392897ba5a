"""The environment variables that Hermes has when it works in a home."""

import os
from collections.abc import Mapping
from typing import Any

from engine.home.env_file import read_env
from engine.home.profiles import Home


def read_variables(home: Home, config: Mapping[str, Any]) -> dict[str, str]:
    """`.env` wins over this process' environment, and that over the upper-case keys of config.yaml."""
    in_config = {
        name: str(value)
        for name, value in config.items()
        if isinstance(name, str) and name.isupper() and isinstance(value, str | int | float)
    }
    return in_config | dict(os.environ) | read_env(home.path)
