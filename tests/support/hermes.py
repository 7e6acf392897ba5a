"""A home for real Hermes in which nothing leaves loopback."""

import json
import os
import time
from pathlib import Path

from ruamel.yaml import YAML

REPO = Path(__file__).parents[2]
SHARED = REPO.parent / "shared" / "data"


def python_of_hermes(chosen):
    """`chosen` is a version that packaging/setup-hermes installs, or the path of any other Hermes' Python."""
    if Path(chosen).name != chosen:
        return Path(chosen).expanduser().absolute()
    return REPO / ".tools" / f"hermes-{chosen}" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


HERMES_PYTHON = python_of_hermes(os.environ.get("TEST_HERMES") or "0.22")
HERMES_BIN = HERMES_PYTHON.parent
HERMES_IS_0_19 = any(
    any(HERMES_BIN.parent.glob(f"{lib}/site-packages/hermes_agent-0.19.*")) for lib in ("lib/*", "Lib")
)
"""For a test whose right answer differs by version. It does not rest on how Clew tells them apart."""
# Test MCP servers are written for `mcp` 1.x, which only this environment has.
MCP_SERVER_PYTHON = python_of_hermes("0.19")
WEB_SETTINGS = {"backend": "tavily", "keyless_fallback": False}
"""With its keyless fallback, Hermes answers a failed search by asking a public service."""


def make_hermes_home(folder, url, env=None, **config):
    """`url` is that of a `Providers`. `config` replaces top-level keys of config.yaml; `env` adds to .env."""
    (folder / "cache").mkdir(parents=True, exist_ok=True)
    model = {
        "provider": "custom",
        "default": "mock-1",
        "api_key": "none",
        "base_url": f"{url}/v1",
        "context_length": 128000,
    }
    settings = {
        "model": model,
        "model_catalog": {"enabled": False},
        "security": {"tirith_enabled": False, "allow_lazy_installs": False, "allow_private_urls": True},
        "web": WEB_SETTINGS,
    }
    YAML().dump(settings | config, folder / "config.yaml")
    variables = {
        "TAVILY_BASE_URL": url,
        "TAVILY_API_KEY": "loopback",
        "OSV_ENDPOINT": f"{url}/osv",
        "HERMES_DISABLE_LAZY_INSTALLS": "1",
        "TIRITH_ENABLED": "0",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    (folder / ".env").write_text("".join(f"{name}={value}\n" for name, value in (variables | (env or {})).items()))
    # Fresh caches keep Hermes from looking up models and updates.
    (folder / "models_dev_cache.json").write_text(json.dumps({"mock": {"id": "mock", "models": {}}}))
    (folder / "cache" / "openrouter_model_metadata.json").write_text(json.dumps({"mock-1": {"context_length": 128000}}))
    (folder / ".update_check").write_text(json.dumps({"ts": time.time(), "behind": 0, "rev": None, "ver": "0.19.0"}))
    return folder
