"""The verbs of `clew skill` that list, search and check skills, and show the steps of one."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from msgspec.structs import asdict

from app.cli.commands import AddVerb, Console, Options
from engine.api.skills import listing
from engine.api.skills.activity import SkillFilter, SkillOrder
from engine.api.skills.listing import SkillListing
from engine.errors import InvalidInput, NotFound

if TYPE_CHECKING:
    from engine.api.skills.details import SkillSteps


def add_verbs(add: AddVerb) -> None:
    verb = add(list_)
    verb.add_argument("--all", action="store_true", help="also the shadowed and hidden ones, which Hermes leaves out")
    verb.add_argument("--steps", action="store_true", help="count each skill's steps")
    verb.add_argument("--sort", choices=get_args(SkillOrder), help="the most used, last used, largest… first")
    verb.add_argument("--only", choices=get_args(SkillFilter), help="only the skills that are so")
    add(steps, "skill")
    add(show, "skill").add_argument("--text", action="store_true", help="also print the whole SKILL.md")
    add(search).add_argument("words", nargs="+", metavar="WORD")
    add(check, "skill?")


def list_(options: Options, console: Console) -> None:
    """List the skills that Hermes lists."""
    if options.sort or options.only:
        if options.steps:
            raise InvalidInput("--steps does not go with --sort or --only.")
        _print_activity(console, listing.ranked(console.api, options.sort, options.only, options.all), options.only)
        return
    found = listing.read(console.api, options.all, options.steps, with_facts=console.as_json)
    _print_skills(console, found, options.steps, f"There are no skills in {found.folder}.")
    if found.left_out and not console.as_json:
        console.note(f"{found.left_out} more are shadowed or hidden here. --all shows them.", "dim")


def search(options: Options, console: Console) -> None:
    """List the skills whose text has all of these words."""
    _print_skills(console, listing.search(console.api, options.words, with_facts=console.as_json), False, "No match.")


def steps(options: Options, console: Console) -> None:
    """Show the steps of a skill, given by its name or as a file."""
    from engine.api.skills import details

    if path := _file(options.skill):
        workflow = details.steps_in_text(console.api, text_of(path))
    else:
        found = details.steps(console.api, options.skill)
        _warn(console, found.problems)
        workflow = found.workflow
    console.result(workflow, lambda: _print_workflow(console, workflow))


def show(options: Options, console: Console) -> None:
    """Show a skill: where it is, its steps, related skills, and the crons and webhooks that use it."""
    from engine.api import texts
    from engine.api.skills import details

    skill = details.read(console.api, options.skill)
    facts = skill.facts
    _warn(console, skill.problems)
    # Reading a text that is unreadable raises the cause.
    text = texts.read(console.api, texts.TextRef("skill", options.skill)) if options.text or skill.unreadable else ""

    def for_people() -> None:
        console.say(facts.declared_name, "bold")
        console.say(f"{facts.description}\n{facts.path}")
        for note in filter(None, (facts.problem, *skill.cautions, skill.locked)):
            console.say(note, "warn")
        if facts.related:
            console.say(f"Related: {', '.join(facts.related)}")
        console.say()
        _print_workflow(console, skill.workflow)
        console.say()
        rows = ([use.name, use.kind, use.status, ", ".join(use.targets), use.problem] for use in skill.uses)
        console.table(("Used by", "Kind", "Status", "Targets", "Problem"), rows, "No cron or webhook uses it.")
        if options.text:
            console.say(f"\n{text}")

    document = asdict(facts) | {"read_only": skill.locked, "workflow": skill.workflow, "used_by": skill.uses}
    console.result(document | {"text": text} if options.text else document, for_people)


def check(options: Options, console: Console) -> int:
    """Check one skill or file, or else all skills, by Hermes' rules. Exits with 1 if any has a fault."""
    from engine.api.skills import details

    if options.skill and (path := _file(options.skill)):
        faults = [details.SkillFault(str(path), fault) for fault in details.check_text(console.api, text_of(path))]
    else:
        found = details.check(console.api, options.skill or "")
        _warn(console, found.problems)
        faults = found.faults
    console.result(faults, "\n".join(f"{fault.skill}: {fault.message}" for fault in faults) or "No faults.")
    return 1 if faults else 0


def _file(argument: str) -> Path | None:
    """The file that an argument names. A bare word is a name, even if the working folder has something called that."""
    from engine.api.skills.details import SKILL_FILE

    path = Path(argument)
    if path.suffix.lower() == ".md" and not path.exists():
        raise NotFound(f"There is no file {path}.")
    if path.is_file() and (path.suffix or path.name != argument):
        return path
    return path / SKILL_FILE if path.name != argument and (path / SKILL_FILE).is_file() else None


def text_of(path: Path) -> str:
    """A file's text, with its BOM and line ends."""
    from engine.api.own_files import read_bytes
    from engine.api.skills.details import MAX_SKILL_BYTES

    try:
        return read_bytes(path, MAX_SKILL_BYTES).decode()
    except UnicodeDecodeError as error:
        raise InvalidInput(f"{path} is not UTF-8 text (byte {error.start}). Save it as UTF-8.") from None


def _warn(console: Console, problems: list[str]) -> None:
    for problem in problems:
        console.note(problem, "warn")


def _print_skills(console: Console, found: SkillListing, with_steps: bool, empty: str) -> None:
    _warn(console, found.problems)
    headings = ["Name", "Category", *(["Steps"] if with_steps else []), "State", "Description"]
    rows, documents = [], []
    for skill in found.skills:
        size = [skill.steps or "reference"] if with_steps else []
        rows.append([skill.name, skill.category, *size, " ".join(skill.badges), skill.summary])
        if skill.facts:
            documents.append(asdict(skill.facts) | ({"steps": skill.steps} if with_steps else {}))
    console.result(documents, lambda: console.table(headings, rows, empty))


def _print_activity(console: Console, found: SkillListing, only: str | None) -> None:
    def day(moment: float) -> str:
        return f"{datetime.fromtimestamp(moment).astimezone():%Y-%m-%d}" if moment else "never"

    _warn(console, found.problems)
    headings = ("Name", "Uses", "Last used", "Bytes", "Added", "State", "Twins" if only == "twins" else "Description")
    rows, documents = [], []
    for skill in found.skills:
        assert skill.facts and skill.activity
        activity, last = skill.activity, ", ".join(skill.twins) or skill.summary
        state = " ".join([*skill.badges, "unused"] if activity.unused else skill.badges)
        rows.append(
            [skill.name, activity.uses, day(activity.last_used), activity.size, day(activity.created), state, last]
        )
        documents.append(asdict(skill.facts) | asdict(activity) | ({"twins": skill.twins} if only == "twins" else {}))
    console.result(documents, lambda: console.table(headings, rows, "No skill is so."))


def _print_workflow(console: Console, workflow: "SkillSteps") -> None:
    from engine.api.skills.details import RULES

    console.say(f"{workflow.kind.capitalize()}. {RULES[workflow.rule]} ({workflow.rule}).")
    rows = ([part.line, part.kind, part.label, ", ".join(part.calls)] for part in workflow.parts)
    console.table(("Line", "Kind", "Step" if workflow.steps else "Section", "Calls"), rows, "It has no text.")
