"""Finds out whether a command or code may run a value as code, however well that value is quoted.

It errs on the side of yes, which costs a question.
"""

import re
import shlex
from collections.abc import Iterator
from pathlib import PurePosixPath

_INTERPRETER = re.compile(
    r"(?:ba|z|da|k|a|c|tc|fi|pw)?sh|python[\d.]*|perl|ruby|node|deno|bun|php|lua|Rscript|osascript"
)
_SOURCES_A_FILE = ("source", ".")
_RUNS_ITS_ARGUMENTS = ("eval", "ssh", "su", "watch", "trap", "let", "parallel", "tmux", "screen", "alias")
_RUNS_ITS_INPUT = ("at", "batch", "crontab", "parallel")
# They start the program that follows them.
_WRAPPERS = re.compile(r"sudo|env|nohup|time|nice|exec|command|timeout|xargs|if|then|else|elif|do|while|until|[!{]")
_SCRIPT_OPTION = re.compile(r"-[A-Za-z]*[ce]|--(?:command|eval|execute)|-Command")
# For these, -c and -e take data.
_PLAIN_PROGRAMS = {
    *("echo", "printf", "test", "[", "grep", "egrep", "fgrep", "rg", "wc", "head", "tail", "cut", "sort", "uniq", "tr"),
    *("tar", "gzip", "gunzip", "cp", "ls", "du", "stat", "jq", "curl", "wget", "ping", "diff", "md5sum", "sha256sum"),
    *("git", "pip", "docker", "journalctl", "realpath", "readlink"),
}
_SUBSTITUTION = re.compile(r"\$?\(([^()]*)\)")
_HERE_DOCUMENT = re.compile(
    r"""(?<!<)<<-?[ \t]*['"\\]?(?P<mark>[\w-]+)['"]?(?P<line>[^\n]*)(?P<text>\n.*?)^\t*(?P=mark)$""",
    re.DOTALL | re.MULTILINE,
)
_SEPARATORS = set(";&|()\n")
_SED_SYNTAX = "/;\n&\\|#"
_PYTHON_RUNS_TEXT = re.compile(
    r"(?<![\w.])(?:eval|exec|terminal)\(|\b(?:system|popen|get(?:status)?output)\(|shell\s*=\s*True|['\"]-c['\"]"
)


def may_run_a_value(stored: str, filled: str, language: str) -> bool:
    """`filled` is the `stored` code with its values written in."""
    if language != "shell":
        return language != "python" or _PYTHON_RUNS_TEXT.search(stored) is not None
    try:
        commands, filled_commands = list(_simple_commands(stored)), list(_simple_commands(filled))
    except ValueError:
        return True
    unchanged = {word for command in filled_commands for word in command}
    words = [word for command in commands for word in command]
    with_values = {word for word in words if word not in unchanged or "{{" in word}
    # Once a value is in a variable, any expansion may bring it.
    if any(re.match(r"\w+\+?=", word) for word in with_values) or not {"read", "for", "set"}.isdisjoint(words):
        if "((" in stored:
            return True
        with_values |= {word for word in words if "$" in word}
    changes_syntax = any(filled.count(mark) > stored.count(mark) for mark in _SED_SYNTAX)
    return any(_runs_a_value(command, with_values, words, changes_syntax) for command in commands)


def words_in(command: str) -> list[str]:
    """Without their quotes. Raises ValueError if those do not pair up."""
    return [word for words in _simple_commands(command) for word in words]


def _simple_commands(text: str) -> Iterator[list[str]]:
    """The words of each, also of those inside a quoted `$(…)`. A here-document's text is one word."""
    text = _HERE_DOCUMENT.sub(lambda found: f"<< {shlex.quote(found['text'])} {found['line']}", text)
    lexer = shlex.shlex(text, posix=True, punctuation_chars=";&|()<>\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    command: list[str] = []
    for word in (*lexer, "\n"):
        if word and set(word) <= _SEPARATORS:
            yield command
            command = []
        else:
            command.append(word)
            yield from _inner_commands(word)


def _inner_commands(word: str) -> Iterator[list[str]]:
    while "$(" in word and (found := _SUBSTITUTION.search(word)):
        # The word has lost its outer quotes, so those that are left need not pair up.
        yield from _simple_commands(re.sub("[\"'\\\\]", " ", found[1]))
        word = word[: found.start()] + word[found.end() :]


def _runs_a_value(command: list[str], with_values: set[str], all_words: list[str], changes_syntax: bool) -> bool:
    program = next((word for word in command if not _is_prefix(word)), "")
    if program in with_values and "$" not in program and "/" not in program:
        return True
    name = PurePosixPath(program).name
    if name in _RUNS_ITS_INPUT or ("/" in program and _is_written(program, all_words)):
        return True
    if name == "sed":
        return changes_syntax and not with_values.isdisjoint(_sed_scripts(command))
    for place, word in enumerate(command):
        rest = command[place + 1 :]
        is_program = word == program or name not in _PLAIN_PROGRAMS or name == "docker"
        if is_program and PurePosixPath(word).name in _RUNS_ITS_ARGUMENTS and not with_values.isdisjoint(rest):
            return True
        interprets = _INTERPRETER.fullmatch(PurePosixPath(word).name) or (word == program and word in _SOURCES_A_FILE)
        if is_program and interprets and not _has_own_script(rest, command[:place], with_values, all_words):
            return True
        if name not in _PLAIN_PROGRAMS and _SCRIPT_OPTION.fullmatch(word) and rest and rest[0] in with_values:
            return True
    return False


def _is_prefix(word: str) -> bool:
    return bool(_WRAPPERS.fullmatch(word) or re.match(r"-|\d|\w+\+?=|%$|\{\}$", word))


def _has_own_script(rest: list[str], before: list[str], with_values: set[str], all_words: list[str]) -> bool:
    """Whether the words after an interpreter give it a program that no value has a part in."""
    for place, word in enumerate(rest):
        if word in ("-", "-s") or "<" in word[:1] or ">" in word[:2] or (word.isdigit() and rest[place + 1 :]):
            return False
        if _SCRIPT_OPTION.fullmatch(word) or word == "-m":
            # xargs writes its input into the script.
            return "xargs" not in before and bool(rest[place + 1 :]) and rest[place + 1] not in with_values
        if not word.startswith("-"):
            return not word.startswith("/dev/") and not _is_written(word, all_words)
    return False


def _is_written(path: str, words: list[str]) -> bool:
    targets = (words[place + 1] for place, word in enumerate(words[:-1]) if word in (">", ">>", "tee", "-a", "-o"))
    return PurePosixPath(path) in map(PurePosixPath, targets)


def _sed_scripts(command: list[str]) -> list[str]:
    after_option = [command[place + 1] for place, word in enumerate(command[:-1]) if word == "-e"]
    start = next(place for place, word in enumerate(command) if PurePosixPath(word).name == "sed")
    return after_option or [word for word in command[start + 1 :] if word and not word.startswith("-")][:1]
