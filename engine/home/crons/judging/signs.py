"""Weighs whether the trouble that an answer mentions is the job's own failure.

Each statement of trouble scores the weights of the signs that hold for it. One that reaches `ENOUGH` is evidence.
"""

import itertools
import re
from typing import Literal, NamedTuple

from engine.home.crons.judging.phrases import Meaning
from engine.home.crons.judging.statements import TROUBLE, AnswerStatement, standing_troubles

JobPurpose = Literal["doing", "telling", "watching"]
"""A job does some work and says how that went, writes prose about anything, or reports on other things' faults."""


class SignWeight(NamedTuple):
    """By the job's purpose."""

    doing: int
    telling: int
    watching: int


ENOUGH = 6
WEIGHTS = {
    # What the statement says.
    "the agent can't": SignWeight(4, 4, 5),
    "it lacks the means": SignWeight(3, 3, 4),
    "something failed": SignWeight(2, 1, 0),
    "a step failed": SignWeight(2, 1, 0),
    "the outcome failed": SignWeight(5, 1, 0),
    "it names the run": SignWeight(2, 3, 4),
    "it is an alarm": SignWeight(2, 1, 0),
    # Where it stands.
    "it opens the answer": SignWeight(2, 1, 1),
    "it comes late": SignWeight(-1, -2, -3),
    "it is an item or a quotation": SignWeight(-1, -3, -3),
    # What the rest of the answer is like.
    "it begins well": SignWeight(-4, -4, -3),
    "nothing was done": SignWeight(1, 1, 0),
    "there is more trouble": SignWeight(1, 1, 0),
    "it is mostly trouble": SignWeight(1, 0, 0),
    "a failure has a cause": SignWeight(1, 2, 0),
    "it turns to the owner": SignWeight(1, 2, 1),
    "it is short": SignWeight(1, 1, 1),
    "it is long": SignWeight(-2, -2, -2),
}
SHORT, LONG = 700, 2500
_OPENING_STATEMENTS, _LEAD_STATEMENTS, _LEAD_CHARACTERS = 2, 6, 450
_LONGEST_STEP = 240
_WARNING_SIGN = re.compile(r"[^\w✅]*[⚠❌⛔🚨🛑]")
# As programs print it: "[02:00] ERROR: …", "pg_dump: error: …".
_PRINTED_ERROR = re.compile(
    r"\W*(?:\[[^\]]*\]\W*)*(?:[\w.-]+:? )?(?:error|fatal|failed|erro|fehler|erreur|错误|lỗi|ошибка)\b"
    r"(?: output| details| \w+ing \w+)?\W*[:\]!]|curl: \(",
    re.I,
)
_ITEM = re.compile(r"[-•*] |[|・>\"“「]|\d+[.)] |\*\*[^*]{8,}\*\*(?::| [—–-]) [^*]{40}|\*\*#|\[[^\]]+\]\(")


def own_failure(statements: list[AnswerStatement], purpose: JobPurpose, length: int) -> AnswerStatement | None:
    """The first statement whose signs weigh enough. `length` is that of the whole answer."""
    for statement, signs in signs_in(statements, length):
        if sum(getattr(WEIGHTS[sign], purpose) for sign in signs) >= ENOUGH:
            return statement
    return None


def signs_in(statements: list[AnswerStatement], length: int) -> list[tuple[AnswerStatement, list[str]]]:
    """Each statement of trouble, with the signs that hold for it."""
    troubles = standing_troubles(statements)
    if not troubles:
        return []
    lead = [each for each in statements[:_LEAD_STATEMENTS] if each.start < _LEAD_CHARACTERS]
    items = [each for each in statements if each.in_code or _ITEM.match(each.text)]
    findings = [each.start for each in items if each not in troubles]
    body = [each for each in statements if not _is_title(each)]
    remarks = [each for each in troubles if each not in items]
    verdicts = (
        each for each in lead if each.says("done", "recovered", "failed", "cannot", "obstacle") or is_alarm(each)
    )
    first_verdict = next(verdicts, None)
    told = [meaning for each in remarks for meaning in each.meanings]
    of_answer = {
        "it begins well": first_verdict is not None and first_verdict not in troubles,
        "nothing was done": not any(each.says("done") for each in statements),
        "there is more trouble": sum(meaning in TROUBLE for meaning in told) + any(e.says("undone") for e in statements)
        > 1,
        "it is mostly trouble": 2 * len(remarks) >= len(body),
        "a failure has a cause": any(each.says("fault") for each in remarks)
        and any(each.says("failed", "cannot", "undone") for each in statements),
        "it turns to the owner": any(each.says("sorry", "asks", "remedy") for each in statements),
        "it is short": length < SHORT,
        "it is long": length > LONG,
    }
    found = []
    for each in troubles:
        signs = of_answer | {
            "the agent can't": each.says("cannot"),
            "it lacks the means": each.says("obstacle") and not each.says("cannot"),
            "something failed": each.says("failed") and not each.says("cannot"),
            "a step failed": is_failed_step(each),
            "the outcome failed": _fails_beside(each, "outcome") or (is_alarm(each) and is_failed_step(each)),
            "it names the run": each.says("runner"),
            "it is an alarm": is_alarm(each),
            "it opens the answer": each in body[:_OPENING_STATEMENTS] and each in remarks,
            "it comes late": each not in lead or (len(findings) > 1 and findings[1] < each.start),
            "it is an item or a quotation": each in items,
        }
        found.append((each, [sign for sign, holds in signs.items() if holds]))
    return found


def is_printed_error(statement: AnswerStatement) -> bool:
    return bool(_PRINTED_ERROR.match(statement.text))


def is_alarm(statement: AnswerStatement) -> bool:
    """Trouble under a warning sign, or as programs print it."""
    is_loud = (
        _WARNING_SIGN.match(statement.text)
        or "❌" in statement.text
        or "✗" in statement.text
        or is_printed_error(statement)
    )
    return bool(is_loud) and not TROUBLE.isdisjoint(statement.meanings)


def is_failed_step(statement: AnswerStatement) -> bool:
    return _fails_beside(statement, "outcome", "runner", "work")


def _fails_beside(statement: AnswerStatement, *subjects: Meaning) -> bool:
    """Whether a failure stands right beside one of the subjects, as in "push failed" and "failed to push"."""
    pairs = itertools.pairwise(statement.meanings if len(statement.text) < _LONGEST_STEP else ())
    return any(
        (one in subjects and two == "failed") or (one in ("failed", "cannot") and two in subjects) for one, two in pairs
    )


def _is_title(statement: AnswerStatement) -> bool:
    """A heading that tells of no trouble."""
    is_heading = statement.text.startswith("#") or statement.text.endswith("**")
    return is_heading and TROUBLE.isdisjoint(statement.meanings)
