"""Generated homes, in which Clew's listing and resolution must be the real Hermes'. `SKILL_SEEDS=500` tries more."""

import json
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from engine.home.profiles import Home
from engine.home.skills import scan_skills
from engine.home.skills.commands import core_commands
from engine.home.skills.rules import SkillRules
from tests.support.skills import add_skill

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="It needs symlinks and fork.")

# Hermes starts once. Each home is judged in a fork, which has none of the last one's caches.
JUDGE = """
import json, logging, os, sys
import agent.skill_bundles as bundles, agent.skill_commands as commands, tools.skills_tool as tool
import hermes_cli.plugins, tools.credential_files, tools.kanban_tools, tools.skills_guard
from agent.skill_utils import normalize_skill_lookup_name
from hermes_cli.env_loader import load_hermes_dotenv
logging.disable(logging.CRITICAL)
hermes_cli.plugins.discover_plugins()

def mark(text):
    return sorted({word for word in (text or "").split() if word.startswith("MARK-")})

def for_job(name):
    if key := bundles.resolve_bundle_command_key(name.lstrip("/")):
        return mark((bundles.build_bundle_invocation_message(key) or [""])[0])
    loaded = json.loads(tool.skill_view(normalize_skill_lookup_name(name)))
    return "ambiguous" if "matches" in loaded else mark(loaded.get("content"))

def for_route(name):
    known = f"/{name}" in commands.get_skill_commands()
    return mark(known and commands.build_skill_invocation_message(f"/{name}"))

def lacking(name):
    loaded = json.loads(tool.skill_view(name))
    return [loaded.get(key, []) for key in ("missing_required_environment_variables", "missing_credential_files")]

for line in sys.stdin:
    if os.fork():
        os.wait()
        continue
    try:
        asked = json.loads(line)
        load_hermes_dotenv()
        os.environ["TERMINAL_CWD"] = asked["cwd"]
        answer = {
            "listed": [skill["name"] for skill in tool._find_all_skills(skip_disabled=True)],
            "enabled": [skill["name"] for skill in tool._find_all_skills()],
            "jobs": {name: for_job(name) for name in asked["names"]},
            "routes": {name: for_route(name) for name in asked["names"]},
            "setup": {name: lacking(name) for name in asked["names"]},
        }
        os.environ["HERMES_PLATFORM"] = "telegram"
        answer["telegram"] = [skill["name"] for skill in tool._find_all_skills()]
    except Exception as error:
        answer = {"error": repr(error)}
    print("ANSWER", json.dumps(answer), flush=True)
    os._exit(0)
"""
NAMES = ("tide", "twin", "notes", "Tide", "my_kit", "café", "status", "plan", "hermes-agent", "v1.2", "tide-two")
PARENTS = (
    *("", "", "", "a", "a", "b", "a/deep", "twin", "tide", "tide/docs", "tide/references", "scripts", ".dotted"),
    *(".archive", ".curator_backups", "notes/node_modules"),
)
ROOTS = ("skills", "skills", "skills", "skills", "team", "more", "made", "repo/.hermes/skills", "repo/.agents/skills")
EXTRAS = (
    *("platforms: [plan9]\n", "platforms: [linux, macos]\n", "platforms: false\n", "environments: [kanban]\n"),
    *("requires_apps: [blender]\n", f"notes: {'x' * 4100}\n", f"platforms: plan9\nnotes: {'x' * 4100}\n"),
    *("version: 1\nversion: 2\nmetadata:\n  name: notes\n", "bad: a: b: [\n", "links: [https://example.org]\n"),
    "required_environment_variables: [SET_KEY, UNSET_KEY, EMPTY_KEY, not a name]\n",
    "required_environment_variables:\n  - {name: UNSET_KEY, optional: true}\n  - {env_var: OTHER, optional: no}\n",
    "required_environment_variables: UNSET_KEY\nprerequisites:\n  env_vars: OLD_KEY\n  commands: [nothing]\n",
    "setup:\n  collect_secrets:\n    env_var: UNSET_KEY\n",
    "required_credential_files: [token.json, {path: gone.json}, ../token.json, /token.json]\n",
)
NAME_LINES = ("name: 2048\n", "", "name: Other Name\n", f"name: {'long' * 17}\n", "name: 'twin'\n")
DESCRIPTIONS = ("description: [TODO]\n", "description: 12\n", "description:\n", "")


def generated_text(rng, name, number):
    def rarely(choices, usual, chance=0.12):
        return rng.choice(choices) if rng.random() < chance else usual

    name_line = rarely(NAME_LINES, f"name: {rarely(NAMES, name, 0.25)}\n")
    fields = name_line + rarely(DESCRIPTIONS, "description: About it.\n") + rarely(EXTRAS, "", 0.4)
    text = f"---\n{fields}---\n\n MARK-{number} \n"
    forms = (text.replace("\n", "\r\n").encode(), f"\ufeff{text}".encode(), text.encode() + b"caf\xe9\n")
    return rarely((*forms, f" MARK-{number} \n".encode()), text.encode())


def generate(home, rng, configure):
    """Gives the references to try, and the folder that Hermes works in."""
    names, texts, folders = rng.sample(NAMES, 4), {}, []
    references = {*names, "other-name", "Other Name", "caf", "my-kit", "long" * 17, "/tide", "../skills/tide", "KIT"}
    for number in range(rng.randint(4, 14)):
        root, name = home / rng.choice(ROOTS), rng.choice(names)
        relative = f"{rng.choice(PARENTS)}/{name}".lstrip("/")
        if name not in texts or rng.random() < 0.65:
            texts[name] = generated_text(rng, name, number)
        path, kind = root / relative, rng.random()
        if any(each.is_symlink() for each in (path, *path.parents)):
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        if kind < 0.12:
            path.with_name(f"{name}.md").write_bytes(texts[name])
        elif kind < 0.22 and folders and not path.exists():
            target = rng.choice(folders)
            # No loops: Hermes follows one until the system stops it.
            if not path.is_relative_to(target) and not any(each.is_symlink() for each in target.rglob("*")):
                path.symlink_to(target)
        else:
            folders.append(add_skill(root, relative, text=texts[name]).parent)
        references |= {relative, relative.replace("/", ":", 1), str(path), rng.choice((f"{relative}/", f"{name}.md"))}
    (home / "repo" / ".git").mkdir(parents=True)
    (home / "token.json").write_text("{}")
    (home / "skill-bundles").mkdir()
    bundle = {"name": rng.choice(("Kit", "My Kit", "café")), "skills": rng.sample(sorted(references), 3)}
    (home / "skill-bundles" / "kit.yaml").write_text(json.dumps(bundle))
    off = rng.sample(names, 1) + rng.sample(sorted(references), 2)
    settings = {
        "external_dirs": rng.choice((["$TEAM", "more", "gone"], "team", ["more", "made"], ["skills/a", "team"], [])),
        "create_dir": rng.choice(("made", "made", "team", "skills", None)),
        "disabled": rng.choice((off, off, json.dumps(off), off[0], [], None)),
        "platform_disabled": {"telegram": rng.sample(names, 1)},
        "trusted_project_dirs": rng.choice(([str(home / "repo")], [])),
        "project_discovery": rng.random() < 0.9,
    }
    cwd = str(rng.choice((home / "repo", home)))
    variables = {"TEAM": home / "team", "SET_KEY": "1", "EMPTY_KEY": ""}
    configure(skills=settings, terminal={"cwd": cwd}, env=variables)
    return sorted(references), cwd


def marks(found):
    words = {word for file in found.files for word in Path(file).read_text("utf-8", "replace").split()}
    return sorted(word for word in words if word.startswith("MARK-"))


def clews_answer(home, names):
    skills = scan_skills(Home(home))
    listed = [skill for skill in skills.skills if skill.listed]
    enabled = [skill for skill in listed if not skill.disabled]
    jobs = {name: skills.resolve(name) for name in names}
    lacking = {name: skills.missing_setup(name) for name in names}
    return {
        "listed": [skill.listed_as for skill in listed],
        "enabled": [skill.listed_as for skill in enabled],
        "jobs": {name: "ambiguous" if found.status == "ambiguous" else marks(found) for name, found in jobs.items()},
        "routes": {name: marks(skills.resolve_for_webhook(name)) for name in names},
        "setup": {name: [[*gap.variables], [*gap.files]] if gap else [[], []] for name, gap in lacking.items()},
        "telegram": [skill.listed_as for skill in enabled if "telegram" not in skill.disabled_on],
    }


def test_generated_homes_are_listed_and_resolved_as_hermes_does(hermes, hermes_python, home):
    loaded = ambiguous = lacking = 0
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([hermes_python, "-c", JUDGE], **pipes) as judge:

        def ask(names, cwd):
            print(json.dumps({"names": names, "cwd": cwd}), file=judge.stdin, flush=True)
            return json.loads(next(line for line in judge.stdout if line.startswith("ANSWER "))[len("ANSWER ") :])

        ask([], str(home))
        for seed in range(int(os.environ.get("SKILL_SEEDS", "25"))):
            shutil.rmtree(home)
            names, cwd = generate(home, random.Random(seed), hermes)
            theirs = ask(names, cwd)
            ours = clews_answer(home, names)
            for topic in ours:
                assert ours[topic] == theirs.get(topic, theirs), f"seed {seed}, {topic}"
            ambiguous += sum(answer == "ambiguous" for answer in theirs["jobs"].values())
            loaded += sum(map(bool, theirs["routes"].values()))
            lacking += sum(map(any, theirs["setup"].values()))
    assert min(loaded, ambiguous, lacking) > 5


def test_the_core_commands_are_hermes_own(hermes, hermes_python, home):
    code = "from hermes_cli.commands import COMMAND_REGISTRY as r; print(*(n for c in r for n in (c.name, *c.aliases)))"
    names = subprocess.run([hermes_python, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert core_commands(SkillRules(Home(home))) == {name for name in names if "_" not in name}
