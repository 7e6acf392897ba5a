"""List, search and check skills, and show the steps of one."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from app.cli.commands import Console, Options, verbs_of
from engine.errors import NotFound
from engine.home.skills import Skill, SkillSet, scan_skills
from engine.home.skills.model import SKILL_FILE
from engine.home.skills.rules import UNIQUE_KEYS, SkillRules

if TYPE_CHECKING:
    from engine.home.skills.steps import SkillSteps


def configure(parser: argparse.ArgumentParser) -> None:
    add = verbs_of(parser)
    listing = add(list_)
    listing.add_argument(
        "--all", action="store_true", help="also the shadowed and hidden ones, which Hermes leaves out"
    )
    listing.add_argument("--steps", action="store_true", help="count each skill's steps")
    add(steps, "skill")
    add(show, "skill").add_argument("--text", action="store_true", help="also print the whole SKILL.md")
    add(search).add_argument("words", nargs="+", metavar="WORD")
    add(check, "skill?")


def list_(options: Options, console: Console) -> None:
    """List the skills that Hermes lists."""
    found = _scan(console)
    skills = [skill for skill in found.skills if skill.listed or options.all]
    _print_skills(console, skills, options.steps, f"There are no skills in {found.roots[0]}.")
    if (left_out := len(found.skills) - len(skills)) and not console.as_json:
        console.note(f"{left_out} more are shadowed or hidden here. --all shows them.", "dim")


def search(options: Options, console: Console) -> None:
    """List the skills whose text has all of these words."""
    from engine.home.skills.digests import text_of

    words = [word.casefold() for word in options.words]
    texts = ((skill, f"{skill.relative} {text_of(skill)}".casefold()) for skill in _scan(console).skills)
    _print_skills(console, [skill for skill, text in texts if all(word in text for word in words)], False, "No match.")


def steps(options: Options, console: Console) -> None:
    """Show the steps of a skill, given by its name or as a file."""
    from engine.home.skills.document import read_skill
    from engine.home.skills.frontmatter import split
    from engine.home.skills.steps import parse_workflow

    if path := _file(options.skill):
        text = read_skill(path)
        workflow = parse_workflow(text, own_name=str(split(text)[0].get("name")))
    else:
        found = _scan(console)
        skill = found.find(options.skill)
        workflow = parse_workflow(read_skill(skill.path), found.names, skill.name)
    console.result(workflow, lambda: _print_workflow(console, workflow))


def show(options: Options, console: Console) -> None:
    """Show a skill: where it is, its steps, related skills, and the crons and webhooks that use it."""
    from engine.home.skills.document import SkillDocument
    from engine.home.skills.steps import parse_workflow
    from engine.home.skills.usage import find_usage

    found = _scan(console)
    skill = found.find(options.skill)
    document = SkillDocument(console.home, skill)
    text = document.read()
    workflow, usage = parse_workflow(text, found.names, skill.name), find_usage(console.home, found)
    for problem in usage.problems:
        console.note(problem, "warn")
    uses, locked = usage.of(skill.id), document.why_locked()

    def for_people() -> None:
        console.say(skill.name, "bold")
        console.say(f"{skill.description}\n{skill.path}")
        for note in filter(None, (skill.problem, *skill.cautions, locked)):
            console.say(note, "warn")
        if skill.related:
            console.say(f"Related: {', '.join(skill.related)}")
        console.say()
        _print_workflow(console, workflow)
        console.say()
        rows = ([use.name, use.kind, use.status, ", ".join(use.targets), use.problem] for use in uses)
        console.table(("Used by", "Kind", "Status", "Targets", "Problem"), rows, "No cron or webhook uses it.")
        if options.text:
            console.say(f"\n{text}")

    more = {"read_only": locked, "workflow": workflow, "used_by": uses} | ({"text": text} if options.text else {})
    console.result(_facts(skill) | more, for_people)


def check(options: Options, console: Console) -> int:
    """Check one skill or file, or else all skills, by Hermes' rules. Exits with 1 if any has a fault."""
    from engine.home.skills.digests import text_of
    from engine.home.skills.document import read_skill
    from engine.home.skills.frontmatter import faults_of

    if options.skill and (path := _file(options.skill)):
        unique_keys = SkillRules(console.home).has(UNIQUE_KEYS)
        faults = [(str(path), fault) for fault in faults_of(read_skill(path), unique_keys)]
    else:
        found, faults = _scan(console), []
        for skill in [found.find(options.skill)] if options.skill else found.skills:
            own = [skill.problem] if skill.problem else faults_of(text_of(skill))
            faults += [(skill.id, fault) for fault in (*own, found.name_fault(skill)) if fault]
    lines = "\n".join(f"{name}: {fault}" for name, fault in faults)
    console.result([{"skill": name, "message": fault} for name, fault in faults], lines or "No faults.")
    return 1 if faults else 0


def _file(argument: str) -> Path | None:
    """A bare word is a name, even if the working folder has something called that."""
    path = Path(argument)
    if path.suffix.lower() == ".md" and not path.exists():
        raise NotFound(f"There is no file {path}.")
    if path.is_file() and (path.suffix or path.name != argument):
        return path
    return path / SKILL_FILE if path.name != argument and (path / SKILL_FILE).is_file() else None


def _scan(console: Console) -> SkillSet:
    found = scan_skills(console.home)
    for problem in found.problems:
        console.note(problem, "warn")
    return found


def _facts(skill: Skill) -> dict[str, Any]:
    keys = ("id", "name", "category", "description", "external", "disabled", "shadowed_by", "hidden", "problem")
    facts = {key: getattr(skill, key) for key in (*keys, "related", "tier", "rivals", "disabled_on")}
    return facts | {"name": skill.listed_as, "declared_name": skill.name, "path": skill.file}


def _print_skills(console: Console, skills: list[Skill], with_steps: bool, empty: str) -> None:
    skills = sorted(skills, key=lambda skill: (skill.category, skill.name))
    counts: list[dict[str, int]] = [{}] * len(skills)
    if with_steps:
        from engine.home.skills.digests import Shapes

        known = Shapes(console.home)
        counts = [{"steps": known.steps_of(skill)} for skill in skills]
        known.save()
    pairs = list(zip(skills, counts, strict=True))
    rows = (
        [
            skill.listed_as,
            skill.category,
            *(number or "reference" for number in count.values()),
            " ".join(skill.badges + ["error"] * bool(skill.problem)),
            skill.problem or skill.description,
        ]
        for skill, count in pairs
    )
    headings = ("Name", "Category", *["Steps"] * with_steps, "State", "Description")
    console.result([_facts(skill) | count for skill, count in pairs], lambda: console.table(headings, rows, empty))


def _print_workflow(console: Console, workflow: "SkillSteps") -> None:
    from engine.home.skills.steps import RULES

    console.say(f"{workflow.kind.capitalize()}. {RULES[workflow.rule]} ({workflow.rule}).")
    rows = ([part.line, part.kind, part.label, ", ".join(part.calls)] for part in workflow.parts)
    console.table(("Line", "Kind", "Step" if workflow.steps else "Section", "Calls"), rows, "It has no text.")
