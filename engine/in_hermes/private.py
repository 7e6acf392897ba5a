"""Every private name that Clew takes from Hermes. Each is here because Hermes has no public way to do its job."""

import importlib
from contextlib import suppress
from typing import Any

from .calls import Refusal


class PrivateName:
    """A function of Hermes', and the modules that it has lived in, newest first."""

    def __init__(self, name: str, *modules: str) -> None:
        self.name = name
        self._modules = modules

    def get(self) -> Any:
        return getattr(self._owner(), self.name)

    def replace(self, function: object) -> None:
        """Hermes looks the name up on its own module at each call, so that is where it is replaced."""
        setattr(self._owner(), self.name, function)

    def _owner(self) -> object:
        for name in self._modules:
            with suppress(ImportError):
                if callable(getattr(module := importlib.import_module(name), self.name, None)):
                    return module
        raise Refusal(f"This Hermes has no {self.name}.")


APPROVAL_MODE = PrivateName("_get_approval_mode", "tools.approval_context", "tools.approval")
ENABLED_TOOLSETS = PrivateName("_get_platform_tools", "hermes_cli.tools_config")
BUNDLED_SKILLS_FOLDER = PrivateName("_get_bundled_dir", "tools.skills_sync")

JOBS_LOCK = PrivateName("_jobs_lock", "cron.jobs")
RUN_JOB_NOW = PrivateName("_execute_job_now", "tools.cronjob_tools")
ANNOUNCE_JOB_CHANGE = PrivateName("_notify_provider_jobs_changed_safe", "tools.cronjob_tools")
SCAN_JOB_PROMPT = PrivateName("_scan_cron_prompt", "tools.cronjob_prompt_scan", "tools.cronjob_tools")
CHECK_SCRIPT_PATH = PrivateName("_validate_cron_script_path", "tools.cronjob_job_args", "tools.cronjob_tools")
