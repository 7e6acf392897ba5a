"""Whether a prompt may say something that Clew can't read, since its cues are English."""

import re
from collections import Counter
from collections.abc import Sequence

from engine.learning.terms import is_number, stems_in, terms_in

_NOT_PROSE = re.compile(r"(?s)```.*?```|`[^`\n]*`|[!-~]*[/\\_=][!-~]*|\[SILENT\]")
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\d_]+")
_LEAST_ENGLISH_SHARE = 0.2
_ENGLISH = frozenset(
    """the and or to of for from with at by is are it its this that these my your you we if when else not only all any
    each every than then just please today yesterday new what which who how reply say tell remind send run check read
    get fetch list write report summarize summarise show give use back up out about otherwise nothing one daily morning
    keep short be have has into after before update restart delete create save look find post watch them they their our
    there here now count fix make take put open start stop alert warn notify monitor clean sync weekly nightly
    hourly answer message exactly current latest file files can should must will never always more less
    """.split()  # noqa: SIM905
)
_IN_MANY_LANGUAGES = frozenset(("a", "an", "as", "do", "i", "in", "me", "no", "on", "so", "s", "t"))
_OTHER_SMALL_WORDS = frozenset(
    """der die das den dem ein eine einen und zu zum zur mir mich bitte ans daran im ist mit auf von meine meinen
    el la los las un una de del que con por para le les une et du des moi mes il di che um uma da meu minha
    het een en van mijn att och mig og saya dan yang untuk мне меня про что 我 请 的 一 下 を て く だ さ い
    """.split()  # noqa: SIM905
)
_OTHER_PLAIN_VERBS = stems_in(
    "erinnere antworte sende schicke recuérdame recuerda responde rappelle réponds ricordami lembre herinner ingatkan "
    "напомни ответь 提醒回复"
)


def unreadable_part(prompt: str, skills: str, runs: Sequence[str]) -> str:
    """What they say in another language, if that has room for a case that the runs lack. Else it is empty.

    `runs` has what each one did and said. A case takes a number, or two words: one for when and one for what.
    """
    prompt, skills = (_NOT_PROSE.sub(" ", text) for text in (prompt, skills))
    sentences = re.split(r"[.!?;]\s+|[\n。]", f"{prompt}\n{skills}")
    text = "\n".join([prompt if _lacks_english(prompt) else "", *filter(is_in_other_language, sentences)])
    counts = Counter(term for run in runs for term in terms_in(run))
    shown = {term for term, count in counts.items() if 2 * count > len(runs)}
    terms = terms_in(text) - shown - _ENGLISH - _IN_MANY_LANGUAGES - _OTHER_SMALL_WORDS
    stems = stems_in(" ".join(terms)) - stems_in(" ".join(shown)) - _OTHER_PLAIN_VERBS
    return text if len(stems) > 1 or any(map(is_number, terms)) else ""


def _words(text: str) -> list[str]:
    return [word for word in _WORD.findall(text.casefold()) if word not in _IN_MANY_LANGUAGES]


def _lacks_english(text: str) -> bool:
    words = _words(text)
    return len(words) > 2 and sum(word in _ENGLISH for word in words) < _LEAST_ENGLISH_SHARE * len(words)


def is_in_other_language(sentence: str) -> bool:
    """Whether it has as many marks of another language as of English."""
    words = _words(sentence)
    other = sum(word in _OTHER_SMALL_WORDS or not word.isascii() for word in words)
    return other >= max(1, sum(word in _ENGLISH for word in words))
