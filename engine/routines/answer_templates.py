"""Makes a template of a chat's answer, where its words would stay true with other values in them."""

import re
from collections.abc import Mapping

from engine.flow.step_dates import with_dates
from engine.flow.step_dependencies import scalars_in
from engine.home.profiles import Home
from engine.learning.agent_runs import AgentRun
from engine.learning.examples import Example, names_in
from engine.learning.prompt_cues import PromptCues
from engine.learning.prose import learn_prose
from engine.learning.templates import GAP, LearnedText
from engine.learning.terms import gives_verdict, stems_in, terms_in, words_in
from engine.learning.transcript import ChatCall
from engine.nodes.steps.answers import WRITERS, RoutineAnswer, step_text
from engine.nodes.steps.result_fields import fields_of
from engine.nodes.steps.routine import RoutineStep
from engine.routines.dates import ChatCalendar
from engine.routines.shown_result import as_replayed

_RESULTS_READ, _LONGEST_ANSWER, _LONGEST_RESULT, _MOST_OWN_WORDS = 12, 2000, 100_000, 2
_RANKS = re.compile(r"(?i)\b(?:top|most|least|best|worst|first|last|only|\w{3,}est)\b")
_COUNTS = re.compile(
    r"(?i)\b(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|both|half|several|few|many|every|each"
    r"|not|never|empty|same|more|less|fewer|still|already|but|looks?|seems?|should|record"
    r"|just|strong|weak|great|nice|huge|tiny|big|small|large|solid|slow|quiet|busy|enough|no)\b|n't\b"
)
_BY_PLACE = re.compile(r"(?:\w|\| lines\)|json\))\[-?\d")
_OFFER = re.compile(r"(?i)(?<=[.!\n])\s*(?:let me know|would you like|want me to|shall i|anything else)[^\n]*\s*\Z")
_CLAUSE_END = re.compile(r"[.!?;,](?=\s|$)|[\n()—]| - |\b(?:so|which|because|and)\b")
_REPORTING_WORDS = (
    "done finished completed saved wrote written created made added appended copied moved sent posted filed packed "
    "stored updated archived exported downloaded uploaded listed found came total result report file folder current "
    "currently today yesterday successfully ve into up"
)


def worded_answer(
    plain: RoutineAnswer, calls: list[ChatCall], steps: Mapping[int, RoutineStep], home: Home
) -> RoutineAnswer:
    """`calls` end with the one that has the answer. Gives `plain` if that can't be a template."""
    if (learned := _template_of(calls, steps, home)) is None:
        return plain
    needs = " and ".join(f"({need})" for need in learned.needs)
    template = f"{{% if {needs} %}}{learned.template}{{% endif %}}" if needs else learned.template
    return RoutineAnswer(plain.step, template, tuple(names_in([template])))


def _template_of(calls: list[ChatCall], steps: Mapping[int, RoutineStep], home: Home) -> LearnedText | None:
    answer, at = _OFFER.sub("", calls[-1].answer).strip(), calls[-1].at
    said = "\n".join(call.typed for call in calls if call.typed)
    texts = {step.id: _text_of(calls[number]) for number, step in steps.items() if calls[number].tool not in WRITERS}
    results = dict([entry for entry in texts.items() if entry[1].strip()][-_RESULTS_READ:])
    if not 0 < len(answer) <= _LONGEST_ANSWER or any(len(text) > _LONGEST_RESULT for text in results.values()):
        return None
    (calendar := ChatCalendar(home)).hear(said)
    example = Example(AgentRun("", at, calls, answer), calendar.zone, results)
    cues, known = PromptCues(said), "\n".join([said, *map(_constants_of, steps.values())])
    learned = learn_prose([example], [answer], cues, known)
    if learned is None or not _holds_on_other_days(learned, example, cues, known, calls):
        return None
    rest = with_dates(answer, dict.fromkeys(calendar.days_in(answer, at), " "))
    from_clock = (example.text_of(value) or "" for value in learned.values if not names_in([value]))
    is_dated_alike = not any(text in rest for text in from_clock) and not calendar.days_in(learned.typed, at)
    return learned if is_dated_alike else None


def _text_of(call: ChatCall) -> str:
    return step_text(as_replayed(call))


def _constants_of(step: RoutineStep) -> str:
    """What its arguments say in every replay. A lone number there is likelier a setting than a fact."""
    text = with_dates("\n".join(scalars_in(step.args)), dict.fromkeys(step.dates, "\0"))
    for dependency in step.dependencies:
        text = text.replace(dependency.value, "\0") if dependency.kind == "value" else text
    return re.sub(r"(?<![^\W\d])\d+(?:\.\d+)?(?![^\W\d])", " ", text)


def _holds_on_other_days(
    learned: LearnedText, example: Example, cues: PromptCues, known: str, calls: list[ChatCall]
) -> bool:
    """One chat can't show which words would change, so none may judge, count, rank or retell a result."""
    fixed, known_terms = learned.typed, terms_in(known)
    if cues.has_condition or gives_verdict(fixed) or any(n.lower() not in known_terms for n in _COUNTS.findall(fixed)):
        return False
    told = (text for call in calls if call.tool not in WRITERS for text in fields_of(as_replayed(call)).values())
    retold = (words_in(fixed) & terms_in("\n".join(told))) - known_terms
    labels = " ".join(re.sub(r"\\+[a-z]", " ", value) for value in learned.values)
    is_picked = bool(retold) or any(map(_BY_PLACE.search, learned.values))
    if retold - words_in(labels) or (is_picked and _RANKS.search(f"{fixed}\n{cues.text}")):
        return False
    if set(re.findall(r"(?<![\w.])\d+(?:\.\d+)?", fixed)) & example.terms:
        return False
    # A clause that gives no value, in words of the model's own, is a remark on what it saw.
    plain = stems_in(f"{known} {labels} {_REPORTING_WORDS}")
    clauses = _CLAUSE_END.split(fixed)
    return all(len(stems_in(clause) - plain) <= (_MOST_OWN_WORDS if GAP in clause else 0) for clause in clauses)
