"""The slash command of a skill or bundle, which is also how a webhook route names a skill."""

import re

from engine.home.skills.rules import NEWER_CORE_COMMANDS, UNICODE_COMMANDS, SkillRules

_CORE = """
    agents approve bg blueprint bp branch browser btw bundles busy clear codex-runtime commands compact compose compress
    config copy cron curator debug deny exit fast footer fork gateway generate-pet goal handoff hatch help history image
    indicator insights journey kanban learn learning memory memory-graph moa model new paste personality pet platform
    platforms plugins profile prompt q queue quit reasoning redraw reload reload-mcp reload-skills reset restart resume
    retry rollback save sb sessions set-home sethome skills skin snap snapshot start status statusbar steer stop subgoal
    subscription suggest suggestions tasks timestamps title tools toolsets topic topup ts undo update upgrade usage v
    verbose version voice whoami yolo
"""
_CORE_ONLY_OLDER = "background"
_CORE_ONLY_NEWER = """
    approvals battery context ctx diff egress export focus hb heartbeat import init login loop palette pause plan
    proactive refine review s wake worktree
"""


def command_name(name: str, rules: SkillRules) -> str:
    dropped = r"[^\w-]" if name.isascii() or rules.has(UNICODE_COMMANDS) else "[^a-z0-9-]"
    return re.sub("-+", "-", re.sub(dropped, "", re.sub("[ _]", "-", name.lower()))).strip("-")


def core_commands(rules: SkillRules) -> frozenset[str]:
    """Hermes' own commands. A skill of such a name gets none."""
    own = _CORE_ONLY_NEWER if rules.has(NEWER_CORE_COMMANDS) else _CORE_ONLY_OLDER
    return frozenset(f"{_CORE} {own}".split())
