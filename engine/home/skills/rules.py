"""Where Hermes 0.22 treats skills differently from 0.19."""

from engine.bridge.source import HermesFeature
from engine.home.installed_hermes import installed_hermes
from engine.home.profiles import Home

_UTILS, _TOOL, _COMMANDS = "agent/skill_utils.py", "tools/skills_tool*.py", "agent/skill_commands.py"

PRECEDENCE = HermesFeature(_UTILS, "def pick_skill_candidate")
"""Of several skills with one name, the one in the earliest tier loads. Without it, none does."""
CREATE_DIR = HermesFeature(_UTILS, "def get_skill_create_dir")
PROJECT_SKILLS = HermesFeature(_UTILS, "def get_project_skills_dirs")
LIST_AS_TEXT = HermesFeature(_UTILS, "def parse_config_string_list")
"""`skills.disabled` may be text that holds a list, as `hermes config set` writes it."""
ESSENTIAL_SKILLS = HermesFeature(_UTILS, "ESSENTIAL_SKILLS")
REQUIRES_APPS = HermesFeature(_UTILS, "def skill_matches_apps")
SKIPS_CURATOR_FOLDERS = HermesFeature(_UTILS, '".curator_backups"')
UNIQUE_KEYS = HermesFeature(_UTILS, "hermes_yaml")
"""A key that occurs twice makes the frontmatter invalid YAML."""
OWNED_MARKDOWN = HermesFeature(_TOOL, "def _is_package_owned_markdown")
"""A Markdown file inside a skill is never taken for a skill of its own."""
READS_ANY_BYTES = HermesFeature(_TOOL, "def _read_skill_text")
"""A SKILL.md that is not UTF-8 is listed and loaded, with its bad bytes replaced."""
DISABLES_PLUGIN_SKILLS = HermesFeature(_TOOL, "_is_skill_disabled(qualified_name)")
LOCKS_SKILLS = HermesFeature("tools/skill_manager_tool.py", "def _skill_mutation_lock")
SHORT_NEW_DESCRIPTIONS = HermesFeature("tools/skill_manager_tool.py", "new_skill and len(desc")
"""A new skill's description must fit the list of skills in the agent's prompt."""
UNICODE_COMMANDS = HermesFeature(_COMMANDS, "def slugify_skill_name")
CASELESS_BUNDLES = HermesFeature(_COMMANDS, "def resolve_slash_key")
KANBAN_BY_PLATFORM = HermesFeature("tools/kanban_tools.py", "platform_toolsets")
CONTAINER_BY_ROOT_MOUNT = HermesFeature("hermes_platform/host/runtime.py", "def _root_mount_has_marker")
NEWER_CORE_COMMANDS = HermesFeature("hermes_cli/commands.py", 'CommandDef("worktree"')


class SkillRules:
    """The rules of a home's Hermes. Finding it can take as long as a scan, so that waits until an answer matters."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._known: dict[HermesFeature, bool] = {}

    def has(self, feature: HermesFeature) -> bool:
        if feature not in self._known:
            self._known[feature] = installed_hermes(self._home).has(feature)
        return self._known[feature]
