"""Cuts an answer into statements, each with what its phrases mean once negations and counts are applied."""

import bisect
import re

from msgspec import Struct

from engine.home.crons.judging.phrases import Meaning, Phrase, folded, phrases_in

TROUBLE = frozenset(("cannot", "failed", "fault"))
_STAND_FOR: dict[Meaning, tuple[Meaning, Meaning]] = {
    "obstacle": ("obstacle", "fault"),
    "unsent": ("outcome", "failed"),
}
# "Errors" and "failures" are `watching`.
_FAULT_NOUNS = TROUBLE | {"watching"}
_QUALIFIERS = frozenset(("none", "nil", "supposed", "negation", "able"))
_WORTH_READING = TROUBLE | {*_STAND_FOR, "negation", "means", "able", "offers", "asks", "next"}
# A run's outcome is said at its start or its end. What lies between is its subject matter.
_START_READ, _END_READ = 1300, 400
_BREAK = re.compile(r"\n+|[。！]|[.!?](?<![0-9].) ")
_CLAUSE_ENDS = re.compile(r"[,.;:|()\n—–，。；：（]| - |\b(?:but|because|as|so|since|and)\b|但|因")
_COUNTS_NONE = (": 0", "：0", "| 0 |", ":** 0")
_NEGATION_REACH, _DENIAL_REACH, _VERB_REACH = 12, 28, 60
_BEFORE_NIL = re.compile(r"""[ *`"'(（]*(?:count|次数|[数はが이가는])?[ *`"'(（]*(?:[:：=|][\s*`"'-]*)?""")
_NIL_VALUE = re.compile(r"0(?![.:/]?\d)|\[\]|\{\}|\"\"|(?:none|null|nil|false|no|n/a)\b(?! [\w`'\"/])")
_COUNT_BEFORE = re.compile(
    r"(?<![\w.:/-])(?<!all )(?<!code )(?<!http )[1-9]\d?(?:/\d+| of \d+)?\** ?(?:\w+s |[个项条])?(?:are |were )?$"
)
_COUNT_AFTER = re.compile(r"""[*"]*[:：=][\s*`]*[1-9]\d?\b(?! ?[a-z]|[.:/]\d)""")
_FAILED_THINGS = re.compile(r"failed (?!as|was|has|is|its|this|across|unless|status|times)[a-z]+s\b")
# Such as "Pruned 14 sessions".
_WORK_COUNTED = re.compile(
    r"(?i)\W*(?!fail|skipp|attempt|tri|encounter|block|reject|receiv|return|exit)[a-z]+ed \**[1-9]"
)
_IN_A_NAME = re.compile(r"\.[a-z]|/|_[a-z]|-[a-z]")
_BAD_CODE = re.compile(
    r"(?P<sure>exit(?:ed with)?[ _]?(?:code|status)?[\s*`\":=]{1,6}-?[1-9]\d{0,2}\b|\"(?:ok|success)\": ?false)"
    r"|http [45]\d\d\b"
)


class AnswerStatement(Struct, gc=False):
    """A line, or one sentence of it."""

    start: int
    text: str
    meanings: list[Meaning]
    in_code: bool

    def says(self, *meanings: Meaning) -> bool:
        return any(meaning in self.meanings for meaning in meanings)


def statements_of(answer: str) -> list[AnswerStatement]:
    """Those that have words or signs. None at all if nothing in the answer hints at trouble."""
    if len(answer) > _START_READ + _END_READ:
        end = answer[-_END_READ:]
        start = answer[:_START_READ]
        fence = "\n```" if (start.count("```") + end.count("```")) % 2 else ""
        answer = f"{start}{fence}\n{end}"
    written = f"\n{answer}\n"
    text = folded(written)
    phrases = phrases_in(text)
    if "exit" in text or "false" in text or "http " in text:
        phrases += [(*code.span(), "failed" if code["sure"] else "fault") for code in _BAD_CODE.finditer(text)]
        phrases.sort()
    if _WORTH_READING.isdisjoint([meaning for _, _, meaning in phrases]):
        return []
    meant = _applied(text, phrases)
    if _WORTH_READING.isdisjoint([meaning for _, meaning in meant]):
        return []
    places = [place for place, _ in meant]
    statements: list[AnswerStatement] = []
    start_at, in_code, first = 0, False, 0
    for found in _BREAK.finditer(text):
        piece = written[start_at : found.end()].strip()
        last = bisect.bisect_left(places, found.end(), first)
        if piece.startswith("```"):
            in_code = not in_code
        elif piece.strip("-=*_|:#─━ "):
            meanings = [meaning for _, meaning in meant[first:last]]
            if piece.endswith(_COUNTS_NONE):
                meanings = [meaning for meaning in meanings if meaning not in TROUBLE]
            if not statements and _WORK_COUNTED.match(piece):
                meanings.insert(0, "done")
            statements.append(AnswerStatement(start_at, piece, meanings, in_code))
        start_at, first = found.end(), last
    return statements


def standing_troubles(statements: list[AnswerStatement]) -> list[AnswerStatement]:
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
        ends_well = statement.meanings[-1] == "done" and not statement.says("failed", "cannot", "obstacle")
        is_overcome = ends_well or statement.says("recovered", "aside")
        return is_overcome and told.count("failed") + told.count("cannot") < 2
    return told[-1:] == ["recovered"]


def _applied(text: str, phrases: list[Phrase]) -> list[tuple[int, Meaning]]:
    """Each phrase's place and meaning, without failures that are denied, only counted, or part of a name."""
    meant: list[tuple[int, Meaning]] = []
    ends: dict[Meaning, int] = {}

    def follows(word: Meaning, reach: int) -> bool:
        return word in ends and _reaches(text, ends[word], start, reach)

    for number, (start, end, written) in enumerate(phrases):
        following = phrases[number + 1 : number + 2]
        if written in ("none", "negation") and follows("able", _VERB_REACH):
            meant.append((start, "failed"))
        elif written in _QUALIFIERS:
            ends[written] = end
        elif written == "means":
            # In "no tool errors" it is the errors that are lacking.
            is_lacking = follows("none", _DENIAL_REACH) or follows("negation", _DENIAL_REACH)
            qualifies = any(meaning in _FAULT_NOUNS and at - end < _NEGATION_REACH for at, _, meaning in following)
            if is_lacking and not qualifies:
                meant += [(start, "obstacle"), (start, "fault")]
        elif written in ("done", "recovered"):
            if follows("negation", _NEGATION_REACH):
                meant.append((start, "failed" if written == "done" else "fault"))
            elif not follows("supposed", _DENIAL_REACH):
                meant.append((start, "undone" if follows("none", _DENIAL_REACH) else written))
        elif written in TROUBLE or written in _STAND_FOR:
            is_denied = written != "cannot" and (follows("none", _DENIAL_REACH) or follows("supposed", _DENIAL_REACH))
            if not (is_denied or follows("negation", _NEGATION_REACH) or _is_harmless(text, start, end, following)):
                meant += [(start, meaning) for meaning in _STAND_FOR.get(written, (written,))]
        else:
            meant.append((start, written))
    return meant


def _reaches(text: str, word_end: int, start: int, reach: int) -> bool:
    if start - word_end > reach:
        return False
    between = text[word_end:start]
    # Fewer characters say as much in Chinese.
    return len(between.encode()) <= reach and not _CLAUSE_ENDS.search(between)


def _is_harmless(text: str, start: int, end: int, following: list[Phrase]) -> bool:
    if _FAILED_THINGS.match(text, start) or _IN_A_NAME.match(text, end) or _COUNT_AFTER.match(text, end):
        return True
    gap = _BEFORE_NIL.match(text, end, end + 16)
    value_at = gap.end() if gap else end
    if _NIL_VALUE.match(text, value_at):
        return True
    for place, after, meaning in following:
        is_nil = meaning == "nil" or (meaning == "none" and not text[after : after + 2].strip()[:1].isalpha())
        if is_nil and place <= value_at + 1 and not text[place:after].startswith(("no", "0")):
            return True
    return bool(_COUNT_BEFORE.search(text, max(0, start - 24), start))
