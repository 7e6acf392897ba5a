"""Tells from an answer's words whether the job failed at its own task.

A failure counts if it is the job's own, is said where an outcome is said, and is not overcome further on.
"""

import itertools
import re
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from engine.home.crons.judging.phrases import Meaning, folded, phrases_in
from engine.home.crons.judging.statements import TROUBLE, AnswerStatement, statements_of

JobPurpose = Literal["watching", "telling", "doing"]
"""A job reports on other things' faults, writes prose about anything, or does some work and says how that went."""

_OPENING_STATEMENTS, _LEAD_STATEMENTS, _LEAD_CHARACTERS = 3, 6, 450
_SHORT, _LONG = 700, 2500
_LABEL_CHARACTERS = 60
_EMPTY = re.compile(
    r"\W*(?:\((?:empty|no (?:response|output|content))[^)]*\)|null|undefined|<think>.*</think>)?\W*", re.S
)
_PROVIDER_ERROR = re.compile(
    r"\W*(?:(?:api|llm|model|provider) (?:call |request )?(?:failed|error)|error code: \d|http [45]\d\d: "
    r"|i apologize, but i encountered|i reached the maximum iterations|i stopped retrying|operation interrupted"
    r"|no reply:|invalid api response|(?:context length|rate limit|max retries|quota).{0,12} (?:exceeded|reached)"
    r"|(?:thinking|iteration) budget exhausted|response (?:was |remained )?truncated|request (?:timed out|payload too)"
    r"|the (?:model|request) (?:declined|returned|provider|was rejected|produced)|model (?:returned|generated) "
    r"|connection error\.|insufficient (?:credits|balance|quota)|billing or credits|you(?:'ve| have) hit your"
    r"|\[?error\]?: .{0,40}(?:api|model|provider|token|credit))"
)
_TOOL_MARKUP = re.compile(
    r"<(?<!`<)(?:/?(?:\w+:)?(?:tool_calls?|function_calls?|tool_use|tool_code|arg_value|longcat_tool_call)>"
    r"|function[= ]|(?:\w+:)?(?:invoke|parameter)[ =]|/?[|｜]+ ?(?:tool|DSML|channel|python_tag))"
)
_BARE_CALL = re.compile(
    r"""\s*(?:```\w*\s*)?(?:\[TOOL_CALLS?\]|(?:call:|functions\.)\w+|(?:terminal|web_search|read_file|execute_code)\("""
    r"""|\[?\s*\{\s*"(?:name|tool)": ?"\w+",\s*"(?:arguments|parameters|args)"|\{\s*"command":)"""
)
_CRASH = re.compile(
    r"(?m)^Traceback \(most recent call last\)|^\S+: (?:line )?\d+: .*(?:not found|No such file|denied).*"
)
_WARNING_SIGN = re.compile(r"\W*[⚠❌⛔🚨🛑]")
_A_COMMAND = re.compile(r"(?i)`|\s[~.]?/\w|\.(?:sh|py|js)\b|\b(?:run|execute|git)\b|运行|执行")
_LIST_ITEM = re.compile(r"[-•|]|\d+\.")
# Hermes has the agent begin with this, and the job's problems say it already.
_SKILL_NOTICE = re.compile(r"\A\W*Skill\(s\) not found and skipped.*\s*")
_OWN_SCRIPT = re.compile(r"(?i).{0,30}(?:script|脚本|腳本|скрипт|スクリプト|스크립트|skrip|\w\.(?:sh|py)\b)")
_NEWS_ITEM = re.compile(r"(?:(?:[-•]|\d+\.) )?(?:\*\*[^*]{8,}\*\*:? ?[^*]{40}|\[[^\]]+\]\()")
# Hermes adds this to an answer, with a line for each file.
_UNWRITTEN_FILES = "⚠️ File-mutation verifier:"
_UNWRITTEN_FILE = re.compile(r"• (`?(?:\S*[/\\])?([^\s`/\\]+)`? — .*)")
_SHOUTED = re.compile(r"\W*(?:\[[^\]]*\]\W*)*(?:error|fatal|failed|错误|lỗi|ошибка)\b\W*[:\]!]", re.I)


class Suspicion(Struct, frozen=True):
    reason: str
    quote: str = ""
    is_sure: bool = True
    """Otherwise it counts only if the job's other runs are quite different."""


@lru_cache(maxsize=512)
def purpose_of(name: str, task: str, by_script: bool = False) -> JobPurpose:
    """By a job's name, or else by how its prompt begins, or else by whether that names a command."""
    for text in (name, task[:100]):
        meanings = [meaning for _, _, meaning in phrases_in(folded(f" {text}").replace("_", " ").replace("/", " "))]
        is_name = text is name
        if "watching" in (meanings if is_name else meanings[:1]) or (is_name and not TROUBLE.isdisjoint(meanings)):
            return "watching"
        lists_work = ("work" in meanings or "outcome" in meanings) and any(
            joiner in text for joiner in ("+", "&", ",", " and ")
        )
        if "checking" in (meanings if is_name and not lists_work else meanings[:1]):
            return "watching"
        if "work" in (meanings if is_name else meanings[:2]) and "telling" not in meanings[:1]:
            return "doing"
        if "telling" in (meanings if is_name else meanings[:2]):
            return "telling"
    return "doing" if by_script or _A_COMMAND.search(task) else "telling"


def suspicion_of_answer(answer: str, purpose: JobPurpose, task: str = "") -> Suspicion | None:
    """What speaks against an agent's run."""
    answer, _, unwritten = answer.partition(_UNWRITTEN_FILES)
    for line, name in _UNWRITTEN_FILE.findall(unwritten) if purpose == "doing" else ():
        if name in task:
            return Suspicion("Hermes says that a file which the prompt names was not written", line)
    if len(answer) < _LONG and _EMPTY.fullmatch(answer) and (answer.isascii() or not answer):
        return Suspicion("Its answer is empty", answer[:40])
    if _PROVIDER_ERROR.match(answer[:120].lower()):
        return Suspicion("Its answer is an error of the model's provider", answer.partition("\n")[0])
    if markup := ("<" in answer and _TOOL_MARKUP.search(answer)) or _BARE_CALL.match(answer):
        return Suspicion("It wrote a tool call as text, so the tool never ran", answer[markup.start() :][:2000])
    statements = statements_of(_SKILL_NOTICE.sub("", answer) if "Skill(s)" in answer[:20] else answer)
    if not statements:
        return None
    return (
        _own_failure(statements, purpose, len(answer))
        or _stopped_midway(statements, answer)
        or _question_to_nobody(statements, purpose, len(answer))
        or _doubt(statements, purpose, len(answer))
    )


def suspicion_of_printout(printed: str, purpose: JobPurpose) -> Suspicion | None:
    """What speaks against the run of a script that exited with 0."""
    crash = _CRASH.search(printed) if any(sign in printed for sign in ("Traceback", ": line ", "not found")) else None
    # Further down, a watchdog may be quoting a log.
    if crash and (purpose != "watching" or crash.start() == 0):
        first, *rest = printed[crash.start() :].splitlines()
        causes = (line for line in rest if line[:1].isalpha() and first.startswith("Traceback"))
        return Suspicion("Its script printed an error", next(causes, first))
    statements = statements_of(printed)
    if not statements:
        return None
    # A log mentions many a fault in passing, and goes on.
    for each in statements:
        is_last_word = each is statements[-1] and (len(statements) == 1 or each.says("obstacle", "runner", "work"))
        if each.says("fault") and not (is_last_word or _is_alarm(each)):
            each.meanings = [meaning for meaning in each.meanings if meaning != "fault"]
    if purpose != "watching":
        errors = [each for each in _standing(statements) if _SHOUTED.match(each.text) or _is_failed_step(each)]
        ends_well = statements[-1].says("done") and not statements[-1].says("failed", "fault")
        if len(errors) > 1 or (errors and not ends_well):
            return Suspicion("Its script printed an error", errors[0].text)
    return _own_failure(statements, purpose, len(printed)) or _doubt(statements, purpose, len(printed))


def _standing(statements: list[AnswerStatement]) -> list[AnswerStatement]:
    """The statements of trouble that neither they nor the next few take back."""
    return [
        each
        for place, each in enumerate(statements)
        if not TROUBLE.isdisjoint(each.meanings)
        and not any(_takes_back(later, later is each) for later in statements[place : place + 3])
    ]


def _takes_back(statement: AnswerStatement, is_same: bool) -> bool:
    told = [meaning for meaning in statement.meanings if meaning in TROUBLE or meaning == "recovered"]
    if is_same:
        return statement.says("recovered", "aside") and told.count("failed") + told.count("cannot") < 2
    return told[-1:] == ["recovered"]


class _Report:
    """An answer's statements, with how it begins and which of its troubles stand."""

    def __init__(self, statements: list[AnswerStatement], length: int) -> None:
        self.statements, self.length = statements, length
        self.troubles = _standing(statements)
        self.lead = [each for each in statements[:_LEAD_STATEMENTS] if each.start < _LEAD_CHARACTERS]
        verdicts = (each for each in self.lead if each.says("done", "recovered", "failed", "cannot") or _is_alarm(each))
        first = next(verdicts, None)
        self.begins_well = first is not None and first not in self.troubles

    def opens_with(self, statement: AnswerStatement) -> bool:
        return statement in self.lead[:_OPENING_STATEMENTS] and not self.begins_well

    @property
    def has_more_trouble(self) -> bool:
        return len(self.troubles) > 1


def _own_failure(statements: list[AnswerStatement], purpose: JobPurpose, length: int) -> Suspicion | None:
    report = _Report(statements, length)
    fails = {"watching": _fails_the_watch, "telling": _fails_the_telling, "doing": _fails_the_work}[purpose]
    for each in report.troubles:
        if (each.says("cannot") and _gives_up(each, report, purpose)) or fails(each, report):
            return Suspicion("It says that it failed", each.text)
    return None


def _gives_up(statement: AnswerStatement, report: _Report, purpose: JobPurpose) -> bool:
    """The agent says that it can't. A whole report that admits a gap on the way was still made."""
    if report.opens_with(statement):
        return report.length < (2 * _LONG if report.has_more_trouble else _LONG)
    if statement.in_code or report.length > _LONG or not report.has_more_trouble:
        return False
    if purpose == "doing":
        return not report.begins_well or statement in report.lead
    return sum(each.says("done") for each in report.statements) < 2 and not report.begins_well


def _fails_the_watch(statement: AnswerStatement, report: _Report) -> bool:
    """A watchdog fails only if its own script or tool does."""
    # An item of a list is one of the things watched.
    if not report.opens_with(statement) or report.length > _LONG or _LIST_ITEM.match(statement.text):
        return False
    return statement.says("obstacle") or bool(_OWN_SCRIPT.match(statement.text))


def _fails_the_telling(statement: AnswerStatement, report: _Report) -> bool:
    """News is full of failures, so that of the job must come with a technical cause, or name a step of its own."""
    if statement not in report.lead or report.begins_well:
        return False
    if _NEWS_ITEM.match(statement.text) and not statement.says("runner"):
        return False
    if report.length > _LONG:
        return report.opens_with(statement) and _is_alarm(statement) and _is_beside(statement, "runner", "outcome")
    if _fails_the_watch(statement, report) and report.length < 2 * _SHORT:
        return True
    has_cause = any(each.says("fault") for each in report.troubles)
    signs = sum(meaning in TROUBLE for each in report.troubles for meaning in each.meanings)
    is_about_the_run = statement is report.statements[0] or _is_alarm(statement)
    is_about_the_run = is_about_the_run or any(_names_a_step(each) for each in report.troubles)
    if (
        is_about_the_run
        and has_cause
        and signs > 1
        and (report.length < _SHORT or (report.length < 2 * _SHORT and signs > 2))
    ):
        return True
    is_label = len(statement.text.encode()) < 1.3 * _LABEL_CHARACTERS or _is_alarm(statement)
    if is_label and _is_failed_step(statement) and _names_a_step(statement):
        return report.length < 2 * _SHORT or has_cause
    is_of_the_run = statement.says("runner") or (statement.says("work") and (has_cause or signs == 1))
    return is_of_the_run and _names_a_step(statement) and report.length < _SHORT / 2


def _names_a_step(statement: AnswerStatement) -> bool:
    """Of the job's own. In prose, an item of a list is about something else, unless it names the run."""
    return statement.says("runner") or (statement.says("work", "outcome") and not _LIST_ITEM.match(statement.text))


def _fails_the_work(statement: AnswerStatement, report: _Report) -> bool:
    is_failed_step, is_long = _is_failed_step(statement), report.length > _LONG
    if not statement.in_code and (_is_beside(statement, "outcome") or (is_failed_step and "FAILED" in statement.text)):
        return not is_long or not report.begins_well or len(statement.text) < _LABEL_CHARACTERS
    if report.begins_well:
        return is_failed_step and "❌" in statement.text and report.length < 2 * _SHORT
    if statement not in report.lead:
        return is_failed_step and not is_long and (report.has_more_trouble or report.length < _SHORT)
    if _NEWS_ITEM.match(statement.text) and not statement.says("runner", "work", "outcome"):
        return False
    if statement.says("failed"):
        is_headline = statement is report.statements[0] or len(statement.text) < _LABEL_CHARACTERS
        return is_headline or is_failed_step or (report.has_more_trouble and not is_long)
    if statement.says("obstacle") and not is_long:
        return True
    if statement.says("done") or is_long:
        return False
    is_of_the_run = statement.says("runner", "work", "outcome") or _is_alarm(statement)
    is_all_it_says = report.length < _SHORT and not any(each.says("done") for each in report.statements)
    return is_all_it_says or (report.has_more_trouble and (is_of_the_run or report.opens_with(statement)))


def _is_alarm(statement: AnswerStatement) -> bool:
    """Trouble under a warning sign, or shouted."""
    is_loud = _WARNING_SIGN.match(statement.text) or _SHOUTED.match(statement.text)
    return bool(is_loud) and not TROUBLE.isdisjoint(statement.meanings)


def _is_failed_step(statement: AnswerStatement) -> bool:
    return _is_beside(statement, "outcome", "runner", "work")


def _is_beside(statement: AnswerStatement, *subjects: Meaning) -> bool:
    """Whether a failure stands right beside one of the subjects, as in "push failed" and "failed to push"."""
    pairs = itertools.pairwise(statement.meanings if len(statement.text) < 4 * _LABEL_CHARACTERS else ())
    return any((one in subjects and two == "failed") or (one == "failed" and two in subjects) for one, two in pairs)


def _stopped_midway(statements: list[AnswerStatement], answer: str) -> Suspicion | None:
    last = next((each for each in reversed(statements) if not each.in_code), None)
    if last and last.text.endswith(("!", "！", "?", "？", "~")):
        return None
    if not last or not last.says("next") or last.says("later", "neutral") or last.text.startswith(("-", "|", ">", "*")):
        return None
    # After a whole report, a word on what comes next is a courtesy.
    is_report = len(answer) > _SHORT and any(each.says("done") for each in statements[:_OPENING_STATEMENTS])
    if last.text.endswith((":", "：")) or ("next" in last.meanings[:2] and not is_report):
        return Suspicion("It stopped midway", last.text)
    return None


def _question_to_nobody(statements: list[AnswerStatement], purpose: JobPurpose, length: int) -> Suspicion | None:
    if length > _LONG or any(each.says("done") for each in statements[:_OPENING_STATEMENTS]):
        return None
    has_trouble = bool(_standing(statements))
    for each in statements[-6:]:
        needs_answer = each.says("asks") and (has_trouble or length < _SHORT)
        # A watchdog may offer to mend what it found. One that offers to begin has not watched.
        offers_to_begin = each.says("offers") and length < 2 * _SHORT and purpose != "telling"
        if needs_answer or (offers_to_begin and has_trouble == (purpose == "doing")):
            return Suspicion("It asks a question that nobody is there to answer", each.text)
    return None


def _doubt(statements: list[AnswerStatement], purpose: JobPurpose, length: int) -> Suspicion | None:
    standing = _standing(statements) if purpose != "watching" and length < _SHORT else []
    return Suspicion("It is far shorter than the job's usual answer", standing[0].text, False) if standing else None
