"""Tells from an answer's words whether the job failed at its own task.

A failure counts if it is the job's own, is said where an outcome is said, and is not overcome further on.
"""

import re
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from engine.home.crons.judging.phrases import folded, phrases_in
from engine.home.crons.judging.statements import TROUBLE, Statement, statements_of

Purpose = Literal["watching", "telling", "doing"]
"""A job reports on other things' faults, writes prose about anything, or does some work and says how that went."""

_LEAD_STATEMENTS, _LEAD_CHARACTERS = 3, 350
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
    r"|connection error\.|insufficient (?:credits|balance|quota)|billing or credits|you(?:'ve| have) (?:hit|reached) your"
    r"|\[?error\]?: .{0,40}(?:api|model|provider|token|credit))"
)
_TOOL_MARKUP = re.compile(
    r"<(?<!`<)(?:/?(?:\w+:)?(?:tool_calls?|function_calls?|tool_use|tool_code|arg_value|longcat_tool_call)>"
    r"|function[= ]|(?:\w+:)?(?:invoke|parameter)[ =]|/?[|｜]+ ?(?:tool|DSML|channel|python_tag))"  # noqa: RUF001
)
_BARE_CALL = re.compile(
    r"""\s*(?:```\w*\s*)?(?:\[TOOL_CALLS?\]|(?:call:|functions\.)\w+|(?:terminal|web_search|read_file|execute_code)\("""
    r"""|\[?\s*\{\s*"(?:name|tool)": ?"\w+",\s*"(?:arguments|parameters|args)"|\{\s*"command":)"""
)
_CRASH = re.compile(
    r"(?m)^Traceback \(most recent call last\)|^\S+: (?:line )?\d+: .*(?:not found|No such file|denied).*"
)
_SHOUTED = re.compile(r"\W*(?:\[[^\]]*\]\W*)*(?:error|fatal|failed|错误|lỗi|ошибка)\b\W*[:\]!]", re.I)


class Finding(Struct, frozen=True):
    reason: str
    quote: str = ""
    is_sure: bool = True
    """Otherwise it counts only if the job's other runs are quite different."""


@lru_cache(maxsize=512)
def purpose_of(name: str, task: str) -> Purpose:
    """By a job's name, or else by how its prompt begins."""
    for text in (name, task[:160]):
        meanings = [meaning for _, _, meaning in phrases_in(folded(f" {text}").replace("_", " ").replace("/", " "))]
        works = [place for place, meaning in enumerate(meanings) if meaning in ("work", "outcome")]
        is_name = text is name
        if "watching" in (meanings if is_name else meanings[: works[0] if works else None]):
            return "watching"
        if "checking" in (meanings if is_name and not works else meanings[:1]):
            return "watching"
        if "work" in (meanings if is_name else meanings[:2]) and "telling" not in meanings[:1]:
            return "doing"
        if "telling" in (meanings if is_name else meanings[:2]):
            return "telling"
    return "doing"


def finding_in_answer(answer: str, purpose: Purpose) -> Finding | None:
    """What speaks against an agent's run."""
    if len(answer) < _LONG and _EMPTY.fullmatch(answer) and (answer.isascii() or not answer):
        return Finding("Its answer is empty", answer[:40])
    if _PROVIDER_ERROR.match(answer[:120].lower()):
        return Finding("Its answer is an error of the model's provider", answer.partition("\n")[0])
    if markup := ("<" in answer and _TOOL_MARKUP.search(answer)) or _BARE_CALL.match(answer):
        return Finding("It wrote a tool call as text, so the tool never ran", answer[markup.start() :][:2000])
    statements = statements_of(answer)
    if not statements:
        return None
    return (
        _own_failure(statements, purpose, len(answer))
        or _stopped_midway(statements, answer)
        or _question_to_nobody(statements, purpose, len(answer))
        or _doubt(statements, purpose, len(answer))
    )


def finding_in_printout(printed: str, purpose: Purpose) -> Finding | None:
    """What speaks against the run of a script that exited with 0."""
    if ("Traceback" in printed or ": line " in printed or "not found" in printed) and (crash := _CRASH.search(printed)):
        if purpose != "watching" or crash.start() == 0:
            rest = printed[crash.start() :].splitlines()
            cause = next((line for line in rest[1:] if line[:1].isalpha()), rest[0]) if crash[0][0] == "T" else rest[0]
            return Finding("Its script printed an error", cause)
    statements = statements_of(printed)
    if not statements:
        return None
    if purpose != "watching":
        errors = [each for each in _standing(statements) if _SHOUTED.match(each.text) or _is_failed_step(each)]
        ends_well = statements[-1].says("done") and not statements[-1].says("failed", "fault")
        if len(errors) > 1 or (errors and not ends_well):
            return Finding("Its script printed an error", errors[0].text)
    return _own_failure(statements, purpose, len(printed)) or _doubt(statements, purpose, len(printed))


def _standing(statements: list[Statement]) -> list[Statement]:
    """The statements of trouble that neither they nor the next few take back."""
    return [
        each
        for place, each in enumerate(statements)
        if not TROUBLE.isdisjoint(each.meanings)
        and not any(_takes_back(later, later is each) for later in statements[place : place + 3])
    ]


def _takes_back(statement: Statement, is_same: bool) -> bool:
    told = [meaning for meaning in statement.meanings if meaning in TROUBLE or meaning == "recovered"]
    if is_same:
        return "recovered" in told and told.count("failed") + told.count("cannot") < 2
    return told[-1:] == ["recovered"]


def _own_failure(statements: list[Statement], purpose: Purpose, length: int) -> Finding | None:
    standing = _standing(statements)
    if not standing:
        return None
    lead = [each for each in statements[:_LEAD_STATEMENTS] if each.start < _LEAD_CHARACTERS]
    lead_ends = lead[-1].start if lead else 0
    first = next((each for each in lead if each.says("done", "failed", "cannot")), None)
    begins_well = first is not None and not first.says("failed", "cannot", "fault")
    for each in standing:
        in_lead = each.start <= lead_ends
        if each.says("cannot") and not each.in_code:
            # A whole report that admits a gap on the way was still made.
            counts = (in_lead and (length < 2 * _LONG or each is statements[0])) or (length < _LONG and not begins_well)
            counts = counts and not (begins_well and len(standing) == 1)
        elif purpose == "watching":
            counts = in_lead and not begins_well and _follows(each, "runner", ("failed", "fault")) and length < _LONG
            counts = counts and bool(
                re.search("script|脚本|腳本|скрипт|スクリプト|스크립트|skrip|\\.sh|\\.py", each.text, re.I)
            )
        elif purpose == "telling":
            is_technical = each.says("runner", "work", "outcome") or (length < _SHORT and len(standing) > 1)
            counts = in_lead and not begins_well and is_technical and length < _LONG
            counts = counts and (each.says("failed") or len(standing) > 1 or length < _SHORT / 2)
        else:
            counts = _fails_the_work(each, in_lead, begins_well, len(standing), length)
        if counts:
            return Finding("It says that it failed", each.text)
    return None


def _fails_the_work(statement: Statement, in_lead: bool, begins_well: bool, troubles: int, length: int) -> bool:
    """For a job that does some work. `troubles` counts the answer's statements of trouble."""
    if _follows(statement, "outcome", ("failed",)) and not statement.in_code:
        return True
    if begins_well:
        return "FAILED" in statement.text and _is_failed_step(statement) and not statement.in_code
    if in_lead and statement.says("failed"):
        is_headline = statement.start <= 1 or len(statement.text) < _LABEL_CHARACTERS
        return is_headline or _is_failed_step(statement) or (length < _LONG and troubles > 1)
    if in_lead:
        is_of_the_run = statement.says("runner", "work", "outcome") or bool(_SHOUTED.match(statement.text))
        return not statement.says("done") and length < _LONG and (troubles > 1 or is_of_the_run or length < _SHORT / 3)
    return length < _LONG and _is_failed_step(statement) and (troubles > 1 or length < _SHORT)


def _is_failed_step(statement: Statement) -> bool:
    return any(_follows(statement, step, ("failed",)) for step in ("outcome", "runner", "work"))


def _follows(statement: Statement, subject: str, troubles: tuple[str, ...]) -> bool:
    """Whether trouble stands right beside the subject, as in "push failed" and "failed to push"."""
    meanings = statement.meanings
    if subject not in meanings or (len(statement.text) > 4 * _LABEL_CHARACTERS):
        return False
    pairs = zip(meanings, meanings[1:], strict=False)
    return any((one == subject and two in troubles) or (one in troubles and two == subject) for one, two in pairs)


def _stopped_midway(statements: list[Statement], answer: str) -> Finding | None:
    last = next((each for each in reversed(statements) if not each.in_code), None)
    if not last or not last.says("next") or last.says("later", "neutral") or last.text.startswith(("-", "|", ">", "*")):
        return None
    # After a whole report, a word on what comes next is a courtesy.
    is_report = len(answer) > _SHORT and any(each.says("done") for each in statements[:_LEAD_STATEMENTS])
    if last.text.endswith((":", "：")) or ("next" in last.meanings[:2] and not is_report):  # noqa: RUF001
        return Finding("It stopped midway", last.text)
    return None


def _question_to_nobody(statements: list[Statement], purpose: Purpose, length: int) -> Finding | None:
    if length > _LONG or any(each.says("done") for each in statements[:_LEAD_STATEMENTS]):
        return None
    has_trouble = bool(_standing(statements))
    for each in statements[-6:]:
        needs_answer = each.says("asks") and (has_trouble or (purpose != "telling" and length < _SHORT))
        # A watchdog may offer to mend what it found. One that offers to begin has not watched.
        offers_to_begin = each.says("offers") and length < 2 * _SHORT and purpose != "telling"
        if needs_answer or (offers_to_begin and has_trouble == (purpose == "doing")):
            return Finding("It asks a question that nobody is there to answer", each.text)
    return None


def _doubt(statements: list[Statement], purpose: Purpose, length: int) -> Finding | None:
    standing = _standing(statements) if purpose != "watching" and length < _SHORT else []
    return Finding("It is far shorter than the job's usual answer", standing[0].text, False) if standing else None
