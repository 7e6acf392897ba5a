"""Tells from an answer's shape and words whether the job failed at its own task."""

import re
from functools import lru_cache

from msgspec import Struct

from engine.home.crons.judging.phrases import folded, phrases_in
from engine.home.crons.judging.signs import (
    LONG,
    SHORT,
    JobPurpose,
    is_alarm,
    is_failed_step,
    is_printed_error,
    own_failure,
)
from engine.home.crons.judging.statements import TROUBLE, AnswerStatement, standing_troubles, statements_of

_PROMPT_START = 100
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
_A_COMMAND = re.compile(r"(?i)`|\s[~.]?/\w|\.(?:sh|py|js)\b|\b(?:run|execute|git)\b|运行|执行")
_CALL_AT_END = re.compile(r"""\{\s*"\w+": ?"\w+",\s*"(?:arguments|parameters|args)": ?\{""")
_NO_ANNOUNCEMENT = re.compile(r"^[-|>*]|[!！?？~]$")
_FIGURE = re.compile(r"\d")
# Hermes has the agent begin with this, and the job's problems say it already.
_SKILL_NOTICE = re.compile(r"\A\W*Skill\(s\) not found and skipped.*\s*")
# Hermes adds this to an answer, with a line for each file.
_UNWRITTEN_FILES = "⚠️ File-mutation verifier:"
_UNWRITTEN_FILE = re.compile(r"• (`?(?:\S*[/\\])?([^\s`/\\]+)`? — .*)")


class Suspicion(Struct, frozen=True):
    reason: str
    quote: str = ""
    is_sure: bool = True
    """Otherwise it counts only if the job's other runs are quite different."""


@lru_cache(maxsize=512)
def purpose_of(name: str, task: str, by_script: bool = False) -> JobPurpose:
    """By a job's name, or else by how its prompt begins, or else by whether that names a command."""
    for text in (name, task[:_PROMPT_START]):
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
    if len(answer) < LONG and _EMPTY.fullmatch(answer) and (answer.isascii() or not answer):
        return Suspicion("Its answer is empty", answer[:40])
    if _PROVIDER_ERROR.match(answer[:120].lower()):
        return Suspicion("Its answer is an error of the model's provider", answer.partition("\n")[0])
    if markup := _call_in(answer):
        return Suspicion("It wrote a tool call as text, so the tool never ran", answer[markup.start() :][:2000])
    statements = statements_of(_SKILL_NOTICE.sub("", answer) if "Skill(s)" in answer[:20] else answer)
    if not statements:
        return None
    return (
        _says_so(statements, purpose, len(answer))
        or _stopped_midway(statements, len(answer))
        or _question_to_nobody(statements, purpose, len(answer), task)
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
        if each.says("fault") and not (is_last_word or is_alarm(each)):
            each.meanings = [meaning for meaning in each.meanings if meaning != "fault"]
    if purpose != "watching":
        for each in standing_troubles(statements):
            if is_printed_error(each) or is_failed_step(each):
                return Suspicion("Its script printed an error", each.text)
    return _says_so(statements, purpose, len(printed)) or _doubt(statements, purpose, len(printed))


def _call_in(answer: str) -> re.Match[str] | None:
    markup = _TOOL_MARKUP.search(answer) if "<" in answer else None
    return markup or _BARE_CALL.match(answer) or (_CALL_AT_END.search(answer) if answer.endswith("}") else None)


def _says_so(statements: list[AnswerStatement], purpose: JobPurpose, length: int) -> Suspicion | None:
    failure = own_failure(statements, purpose, length)
    return Suspicion("It says that it failed", failure.text) if failure else None


def _stopped_midway(statements: list[AnswerStatement], length: int) -> Suspicion | None:
    """Its last words announce the next step."""
    last = next((each for each in reversed(statements) if not each.in_code), None)
    if not last or not last.says("next") or last.says("later", "neutral") or _NO_ANNOUNCEMENT.search(last.text):
        return None
    # After a whole report, a word on what comes next is a courtesy.
    is_report = length > SHORT and _reports_work(statements)
    if last.text.endswith((":", "：")) or ("next" in last.meanings[:2] and not is_report):
        return Suspicion("It stopped midway", last.text)
    return None


def _question_to_nobody(
    statements: list[AnswerStatement], purpose: JobPurpose, length: int, task: str
) -> Suspicion | None:
    if length > 2 * SHORT or _reports_work(statements):
        return None
    # An offer may follow what was found, or be what the prompt dictates. Otherwise it is one to begin.
    has_found = purpose == "telling" or standing_troubles(statements) or _FIGURE.search(statements[0].text)
    begins = not has_found and "?" not in task
    for each in statements:
        if (each.says("asks") and length < SHORT) or (each.says("offers") and begins):
            return Suspicion("It asks a question that nobody is there to answer", each.text)
    return None


def _reports_work(statements: list[AnswerStatement]) -> bool:
    return any(each.says("done") for each in statements[:3])


def _doubt(statements: list[AnswerStatement], purpose: JobPurpose, length: int) -> Suspicion | None:
    standing = standing_troubles(statements) if purpose != "watching" and length < SHORT else []
    return Suspicion("It is far shorter than the job's usual answer", standing[0].text, False) if standing else None
