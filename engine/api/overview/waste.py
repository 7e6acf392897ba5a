"""Finds the jobs that cost more than they need."""

from collections.abc import Iterator

from engine.api.overview.model import SpendLine, Subject, Waste
from engine.flow.wording import count, count_in_words
from engine.home.crons.checkup import JobReport
from engine.home.crons.jobs import Job
from engine.home.crons.judging.standing import LATEST_RUNS, Judgement
from engine.records.spending import Amount
from engine.storage.files import size_in_words

_OFTEN_A_DAY = 48
_LARGE_SKILLS_BYTES = 40 * 1024
_BYTES_A_TOKEN = 4
_NEARLY_ALWAYS = 0.9
_FEWEST_RUNS = 10


def has_turns(job: Job) -> bool:
    """Whether its agent runs again and again."""
    return job.active and job.schedule.kind != "once" and not (job.no_agent or job.conversion)


def as_a_flow(spent: SpendLine, model_calls: int) -> Waste:
    needs = count(model_calls, "model call") if model_calls else "no model"
    message = f"Its runs do the same each time. As a flow it would need {needs}."
    advice = "Convert it. The flow is first checked against its past runs, and the agent takes over if that fails."
    return Waste(spent.subject, "could_be_flow", message, advice, spent.amount)


def waste_of(
    report: JobReport, subject: Subject, runs_a_day: float, spent: Amount, judgement: Judgement
) -> Iterator[Waste]:
    """Only an agent's turn costs anything. `runs_a_day` is by its schedule."""
    job = report.job
    if not has_turns(job):
        return
    verdicts = judgement.verdicts(job)[:LATEST_RUNS]
    turns = [verdict for verdict in verdicts if not verdict.agent_skipped]
    turns_a_day = runs_a_day * len(turns) / len(verdicts) if verdicts else 0 if job.monitor else runs_a_day
    if turns_a_day >= _OFTEN_A_DAY:
        advice = "Run it less often, or have a script look for news and wake the agent only then."
        yield Waste(subject, "often", f"Its agent runs {turns_a_day:,.0f} times a day.", advice, spent)
    loaded = {
        skill.id: skill.size for found in report.skills.values() if found.status == "found" for skill in found.skills
    }
    if (size := sum(loaded.values())) >= _LARGE_SKILLS_BYTES:
        tokens = count_in_words(size // _BYTES_A_TOKEN)
        message = f"Each run loads {size_in_words(size)} of skills, about {tokens} tokens for each call of the model."
        advice = "Take out the skills that it does not need, or move their detail into reference files."
        yield Waste(subject, "large_skills", message, advice, spent)
    silent = sum(verdict.status == "silent" for verdict in turns)
    if len(turns) >= _FEWEST_RUNS and silent >= _NEARLY_ALWAYS * len(turns):
        advice = "Have a script do the check, and wake the agent only when there is something to say."
        yield Waste(
            subject, "silent", f"Its agent had nothing to say in {silent} of its last {len(turns)} runs.", advice, spent
        )
