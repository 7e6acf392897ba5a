"""Every private name that Clew takes from Hermes. Each is here because Hermes has no public way to do its job."""

import pkgutil
from contextlib import suppress
from typing import Any

from .calls import HermesChanged


class PrivateName:
    """A name of Hermes', and the modules (or `module:Class`) that it has lived in, newest first."""

    def __init__(self, name: str, *owners: str) -> None:
        self.name = name
        self._owners = owners

    def get(self) -> Any:
        return getattr(self._owner(), self.name)

    @property
    def exists(self) -> bool:
        try:
            self._owner()
        except HermesChanged:
            return False
        return True

    def replace(self, value: object) -> None:
        """Replace this name in Hermes.

        Hermes looks the name up on its owner at each use, so that is where it is replaced.
        """
        setattr(self._owner(), self.name, value)

    def _owner(self) -> object:
        for path in self._owners:
            with suppress(ImportError, AttributeError):
                if hasattr(owner := pkgutil.resolve_name(path), self.name):
                    return owner
        raise HermesChanged(f"it has no {self.name}")


APPROVAL_MODE = PrivateName("_get_approval_mode", "tools.approval_context", "tools.approval")
ENABLED_TOOLSETS = PrivateName("_get_platform_tools", "hermes_cli.tools_config")
WRAP_COMMAND = PrivateName("_wrap_command", "tools.environments.base:BaseEnvironment")
BACKGROUND_REVIEW = PrivateName("_spawn_background_review", "run_agent:AIAgent")
RECOVERY_CYCLES = "_auto_recovery_cycles"
"""An attribute of each agent."""
HOOK_CALL_ID = PrivateName("_hook_call_identity", "hermes_cli.plugins_dispatch")
READ_USAGE = PrivateName("normalize_usage", "agent.turn_usage", "agent.conversation_loop")

JOBS_LOCK = PrivateName("_jobs_lock", "cron.jobs")
RUN_JOB_NOW = PrivateName("_execute_job_now", "tools.cronjob_tools")
ANNOUNCE_JOB_CHANGE = PrivateName("_notify_provider_jobs_changed", "cron.scheduler")
SCAN_JOB_PROMPT = PrivateName("_scan_cron_prompt", "tools.cronjob_prompt_scan", "tools.cronjob_tools")
CHECK_SCRIPT_PATH = PrivateName("_validate_cron_script_path", "tools.cronjob_job_args", "tools.cronjob_tools")
CHECK_JOB_ADDRESS = PrivateName("_validate_cron_base_url", "tools.cronjob_job_args", "tools.cronjob_tools")

# The parts of a job's run that a trial watches or replaces.
BUILD_JOB_PROMPT = PrivateName("_build_job_prompt", "cron.scheduler")
RUN_JOB_SCRIPT = PrivateName("_run_job_script_with_claim_heartbeat", "cron.scheduler")
IS_SILENT_ANSWER = PrivateName("_is_cron_silence_response", "cron.scheduler")
READ_MONITOR = PrivateName("_run_monitor_source", "cron.monitor")
SAVE_MONITOR = PrivateName("_persist_monitor_state", "cron.monitor")
AUDIT_JOB_RUN = PrivateName("_write_usage_audit", "cron.scheduler")
JOB_SECRETS = PrivateName("_fire_secret_scope", "cron.scheduler")
DECLARED_FAILURE = PrivateName("_cron_failure_marker_error", "cron.scheduler")

# What Hermes does to a result so that it suits a model.
REDACTS_RESULTS = PrivateName("_REDACT_ENABLED", "agent.redact")
MAX_READ_CHARACTERS = PrivateName("_get_max_read_chars", "tools.file_tools")
CUT_PAGE = PrivateName("_truncate_with_footer", "tools.web_tools_truncate", "tools.web_tools")
MATCHES_PACKED_FROM = PrivateName(
    "_DENSIFY_MIN_MATCHES", "tools.file_operations_common:SearchResult", "tools.file_operations:SearchResult"
)
SEARCH_RESULT_LINE = PrivateName("_SEARCH_OUTPUT_RE", "tools.file_operations_search", "tools.file_operations")
MAX_SHEET_ROWS = PrivateName("_MAX_XLSX_ROWS_PER_SHEET", "tools.read_extract")
MAX_SHEET_COLUMNS = PrivateName("_MAX_XLSX_COLS", "tools.read_extract")
CELL_RESULT = PrivateName("_cell_result", "tools.code_kernel")
TEXT_REPEATS_STRUCTURE = PrivateName("_content_dual_emits_structured", "tools.mcp_tool_handlers")

# For a Hermes that cuts speech off. One that has SPLIT_SPEECH reads any length.
SPLIT_SPEECH = PrivateName("_split_text_for_tts", "tools.tts_tool")
SPEECH_SETTINGS = PrivateName("_load_tts_config", "tools.tts_tool")
SPEECH_PROVIDER = PrivateName("_get_provider", "tools.tts_tool")
SPEECH_LIMIT = PrivateName("_resolve_max_text_length", "tools.tts_tool")
