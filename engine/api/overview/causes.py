"""Sorts concerns into groups that have one cause, and says what to do about each."""

import re
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from engine.api.overview.model import Concern, ConcernGroup
from engine.flow.wording import one_line

_LONGEST_TITLE = 90
_OF_A_RUN = ("last_error", "lost_run", "fire_error", "flow_run")
_QUOTED = ("failed", "suspect", "delivery_error", "trigger", "held", "retrying")
_SCRIPT_FAILED = re.compile(r"^(?:Its script failed[^:]*: )?Script exited with code \S+\s*(?:…|stderr:|stdout:)?\s*")
_PREAMBLE = re.compile(
    r"^(?:(?:The run of .{10,40} failed|Its last run failed|It could not be started|The last run was not delivered): "
    r"|Its last .{3,20} not to have done \w+ task\. "
    r"|(?:Hermes refuses to run the job\. )?.{1,200} reaches nobody: |Hermes refuses to run the job\. )"
)
# Ids, times and counts differ between two reports of one fault. A status such as 404 is the fault.
_PARTICULARS = re.compile(r"\b(?![45]\d\d\b)[\w-]{0,60}\d[\w-]{0,60}")


class Cause(Struct, frozen=True):
    key: str
    title: str
    advice: str
    action: Literal["open", "start_gateway", "restart_gateway"] = "open"


class _ProviderFault(Struct, frozen=True):
    name: str
    signs: re.Pattern[str]
    title: str
    advice: str


_PROVIDER_FAULTS = (
    _ProviderFault(
        "credit",
        re.compile(r"\b402\b|insufficient.(?:credit|fund|balance|quota)|out of credit|credit balance", re.I),
        "has no credit left",
        "Add credit with the provider, or choose another model.",
    ),
    _ProviderFault(
        "key",
        re.compile(
            r"\b401\b|unauthori[sz]ed|authentication|(?:invalid|incorrect|no).api.key|(?:key|token)\b.{0,20}expired",
            re.I,
        ),
        "has no working key",
        "Renew the key or the sign-in with `hermes model`, then run a job to check it.",
    ),
    _ProviderFault(
        "limit",
        re.compile(r"\b429\b|rate.limit|usage limit", re.I),
        "is limiting requests",
        "Spread the jobs out or run them less often, or raise the limit with the provider.",
    ),
    _ProviderFault(
        "unreachable",
        re.compile(r"connection error|model could not be reached|\b(?:50[234]|529)\b|overloaded", re.I),
        "could not be reached",
        "Check the network and the provider's status, then run a job to check it.",
    ),
)
_LEADS = {"delivery_error": "Not delivered: ", "suspect": "Marked ok, but not done. "}
_READ_THE_RUN = "Open its last run to see what went wrong. Mend that, then run it again."
_ADVICE = {
    "suspect": "Hermes calls this ok. Read the run, and mend the job or say that it was fine.",
    "unmet_expectation": "Open the job's runs to see why, or change what you expect of it.",
    "script_error": "Mend the script, then run the job again.",
    "delivery_error": "Check the platform's connection, or change where it is delivered.",
    "unconfirmed_delivery": "Check that it arrived, or change where it is delivered.",
    "flow_run": "Open the run to see the node that failed. Mend that, then resume it.",
    "route": "Open the route, and mend what it names.",
    "trigger": "Open the flow's triggers, and mend what they name.",
    "file": "Mend the file. Until then, what it holds is missing here.",
    **dict.fromkeys(("last_error", "lost_run", "fire_error", "status", "failure_streak"), _READ_THE_RUN),
}
_CAUSE_OF_KIND = {
    cause.key: cause
    for cause in (
        Cause(
            "overdue", "Overdue", "Another job may be holding the scheduler up. See the gateway's log, or run it now."
        ),
        Cause("late", "Began late", "This clears when a run begins on time. If it recurs, see the gateway's log."),
        Cause("cut_off", "Cut off in the middle of a run", "Check what the run had done, then run it again."),
        Cause("budget", "Past its budget", "Raise or remove the budget, or wait for it to start afresh."),
        Cause(
            "fallbacks",
            "Its flow no longer fits the job",
            "Learn the flow again from the job's recent runs, or undo the conversion.",
        ),
    )
}


def cause_of(concern: Concern, provider: str = "") -> Cause:
    """`provider` is that of the job's agent. The faults of a provider are told apart only where there is one."""
    kind, said = concern.kind, _PREAMBLE.sub("", concern.message)
    if kind == "budget" and concern.tone != "bad":
        return Cause("budget unenforced", "Its budget may not hold", "Change the budget, or mend what is named.")
    if kind in _CAUSE_OF_KIND:
        return _CAUSE_OF_KIND[kind]
    if provider and kind in (*_OF_A_RUN, "held", "retrying") and not _SCRIPT_FAILED.match(said):
        for fault in _PROVIDER_FAULTS:
            if fault.signs.search(said):
                named = "The model's provider" if provider in ("auto", "custom") else f"The provider {provider}"
                return Cause(f"provider {fault.name} {provider}", f"{named} {fault.title}", fault.advice)
    subject = concern.subject
    said = _SCRIPT_FAILED.sub("", said)
    # A traceback names its cause last.
    line = said.rpartition("\n")[2] if " …\n" in said or said.startswith("Traceback") else said.partition("\n")[0]
    line = line.strip() or f"The script of {subject.name} failed"
    family = "failed" if kind in (*_OF_A_RUN, "script_error") else kind
    alike = line[:500].replace(subject.id, "#") if len(subject.id) > 7 else line[:500]
    # Clew's own sentences name a script, a skill or a file, in which a number matters.
    alike = _PARTICULARS.sub("#", alike) if family in _QUOTED else alike
    likeliest = (
        f"Open the job and choose “{concern.remedies[0].words}”." if concern.remedies else "Open it to see more."
    )
    title = one_line(line, _LONGEST_TITLE)
    return Cause(f"{family} {alike.casefold()}", _LEADS.get(kind, "") + title, _ADVICE.get(kind, likeliest))


def grouped(found: Iterable[tuple[Concern, Cause]]) -> list[ConcernGroup]:
    """A stopped gateway comes first, then what is bad, and of that what concerns most."""
    members: dict[str, list[tuple[Concern, Cause]]] = {}
    for concern, cause in sorted(found, key=lambda pair: -(pair[0].at or 0)):
        members.setdefault(cause.key, []).append((concern, cause))
    groups = []
    for key, pairs in members.items():
        (newest, cause), concerns = pairs[0], [concern for concern, _ in pairs]
        tone = "bad" if any(concern.tone == "bad" for concern in concerns) else "warn"
        groups.append(ConcernGroup(key, cause.title, newest.message, tone, cause.advice, cause.action, concerns))
    return sorted(groups, key=lambda group: (group.action == "open", group.tone != "bad", -len(group.concerns)))
