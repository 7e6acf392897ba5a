"""A parameter's value stays one piece of data. A real shell is the judge."""

import ast
import re
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import InvalidInput
from engine.flow.expressions.parsing import parse_text
from engine.flow.step_parameters import extract, fill, fill_arguments
from tests.support.windows import IS_WINDOWS

needs_bash = pytest.mark.skipif(
    IS_WINDOWS or not shutil.which("bash"), reason="It needs a bash that takes its arguments whole."
)
PIECES = [*"'\"\\$`;|&<>(){}*?~#! \t\n-=é", "$(echo x)", "$HOME", "{{v}}", "{{w}}", "a,b", "word"]
values = st.lists(st.sampled_from(PIECES), max_size=8).map("".join).filter(lambda value: not value.startswith("~/"))
# Each part of a word: as it is written, and as the shell reads it. ¤ is the parameter.
PARTS = [
    *[("¤", "¤"), ("'¤'", "¤"), ('"¤"', "¤"), ("'a \"¤'", 'a "¤'), ('"it\'s ¤ #"', "it's ¤ #"), ('"\\"¤"', '"¤')],
    *[('"$(printf %s. ¤)"', "¤."), ('"$(printf %s. "(¤")"', "(¤."), ("\"$( (printf %s. '¤') )\"", "¤.")],
    *[("x", "x"), ("\\'", "'"), ('\\"', '"'), ("\\ ", " "), ("'\\'", "\\"), ("x#", "x#"), ('"${none}"', "")],
]
LEADS = ["", "true 'a;b' && ", "# it's a note\n", 'x="(" ; ', "true | true\n"]
LEADS += ['x=$((1 + (2))); y=`true`; [[ -n "$x" ]] && ', ": $'it\\'s'; ", ": <<END\nit's \"\nEND\n"]


def words_of(command):
    done = subprocess.run(["bash", "-c", command], capture_output=True, check=True, stdin=subprocess.DEVNULL)
    return done.stdout.decode().split("\0")[:-1]


@needs_bash
@given(st.sampled_from(LEADS), st.lists(st.lists(st.sampled_from(PARTS), min_size=1, max_size=4), min_size=1), values)
def test_a_value_arrives_whole_wherever_it_stands(lead, words, value):
    written, read = (["".join(part[side] for part in word) for word in words] for side in (0, 1))
    command = f"{lead}printf '%s\\0' {' '.join(written)}".replace("¤", "{{v}}")
    assert words_of(fill(command, {"v": value, "w": "other"}, "shell")) == [word.replace("¤", value) for word in read]


@needs_bash
@given(st.lists(st.sampled_from(PARTS), min_size=1, max_size=4), st.sampled_from("'\""), values)
def test_a_value_arrives_whole_in_the_script_of_another_shell(word, quote, value):
    written, read = ("".join(part[side] for part in word) for side in (0, 1))
    script = f"printf '%s\\0' {written}"
    escaped = script.replace("'", "'\\''") if quote == "'" else re.sub(r'[\\$`"]', r"\\\g<0>", script)
    command = f"env bash -ec {quote}{escaped}{quote}".replace("¤", "{{v}}")
    assert words_of(fill(command, {"v": value}, "shell")) == [read.replace("¤", value)]


@needs_bash
@given(st.sampled_from(["END", "'END'", '"END"', "\\END"]), values)
def test_a_value_arrives_whole_in_a_here_document(mark, value):
    command = f"cat <<{mark} | cat\nit's {{{{v}}}}.\nEND\nprintf '\\0%s\\0' {{{{v}}}}"
    assert words_of(fill(command, {"v": value}, "shell")) == [f"it's {value}.\n", value]


def test_a_value_can_not_end_its_here_document():
    with pytest.raises(InvalidInput, match="would end its here-document"):
        fill("cat <<END\nE{{v}}\nEND", {"v": "ND\nls"}, "shell")


@needs_bash
@given(st.lists(st.sampled_from(["may", "'may x'", '"a may"', "may/b", "mayor", "x-may.txt", "\\ ", " "]), min_size=1))
def test_making_a_parameter_does_not_change_what_the_command_does(parts):
    command = f"printf '%s\\0' {''.join(parts)}"
    assert words_of(fill(extract(command, "may", "v", "shell"), {"v": "may"}, "shell")) == words_of(command)


@given(st.sampled_from(["'", '"', "'''", '"""']), values | st.text())
def test_a_value_stays_inside_its_python_string(quote, value):
    code = fill(f"['é', # it's\n{quote}<{{{{v}}}}>{quote}]", {"v": value}, "python")
    assert ast.literal_eval(code) == ["é", f"<{value}>"]


@pytest.mark.parametrize(
    "command",
    [
        *("eval echo {{v}}", "ssh host ls {{v}}", "ssh host sh -c 'ls {{v}}'", "python3 -c \"print('{{v}}')\""),
        *("cat <<END\n$(ls {{v}})\nEND", "echo `ls {{v}}`", "echo $(( {{v}} ))", "echo ${x:-{{v}}}", "echo $'{{v}}'"),
        *("ls # {{v}}", "echo \\{{v}}", "echo ${{v}}", "awk '/{{v}}/' log", 'sh -c "ls $x {{v}}"', "cat <<{{v}}\na"),
        *('echo "$(cat <<END\n{{v}}\nEND\n)"', "cat <<END\n{{v}}", "[[ {{v}} -eq 1 ]]", "sh -c 'eval {{v}}'"),
    ],
)
def test_a_place_where_no_quoting_holds_is_refused(command):
    with pytest.raises(InvalidInput, match="one quoted word"):
        fill(command, {"v": "x"}, "shell")


@pytest.mark.parametrize("code", ["print({{v}})", "f'{{v}}'", "r'{{v}}'", "# '{{v}}'"])
def test_python_takes_a_parameter_only_in_a_plain_string(code):
    with pytest.raises(InvalidInput, match="plain string"):
        fill(code, {"v": "x"}, "python")


@pytest.mark.parametrize("value", ["*.jpg", "$HOME", "a b"])
def test_what_the_shell_expands_can_not_become_a_parameter(value):
    with pytest.raises(InvalidInput, match="splits or expands"):
        extract(f"ls {value} c", value, "v", "shell")


def test_only_commands_are_quoted_and_other_braces_are_text():
    arguments = {"command": "ls {{v}} {{other}}", "workdir": "{{v}}", "more": [{"deep": "{{v}}"}, 1]}
    assert fill_arguments("terminal", arguments, {"v": "~/a b"}) == {
        "command": "ls ~/'a b' {{other}}",
        "workdir": "~/a b",
        "more": [{"deep": "~/a b"}, 1],
    }


def test_a_spaced_placeholder_is_filled_in_a_template_but_is_text_in_a_step():
    text, values = "{{name}} {{ name }}", {"name": "Ada"}
    assert (parse_text(text).plain_text(values), fill(text, values)) == ("Ada Ada", "Ada {{ name }}")
