import json
import os
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import InvalidInput
from engine.home.config import config_in_effect, parse_yaml, read_config, with_key
from engine.home.env_file import read_env
from engine.home.profiles import Home, find_home
from engine.home.settings import load_settings, save_settings
from tests.support.hermes import HERMES_IS_0_19
from tests.support.windows import IS_WINDOWS

CONFIGS = [
    "mine: {a: yes, b: off, c: On, d: 'no', e: 010, f: 8:00, g: 1_000, h: ~, i: 0o17}",
    "mine: [y, N, 'y', 1e3, 1.5e3, 1.5e+3]",
    "mine: 1\nother: 2\nmine: 3",
    "mine:\n  a: {x: 1}\n  a: {z: 2}",
    "base: &base {a: 1, b: 2}\nnext: &next {<<: *base, a: 3}\nmine: {<<: *next, b: 4}",
    "mine: ['${FROM_FILE}', 'a${FROM_SHELL}b', '${UNSET}', '${env:FROM_FILE}', '$FROM_FILE', '${vault:x}']",
    '\ufeff{\r\n  "mine": {"a": [1, 2]}\r\n}',
    "mine: [unclosed",
    "fixed: {by_admin: mine, free: mine}",
]
ENV = "export FROM_FILE='a b' # note\r\n\r\nnot a line\r\nTWICE=1\r\nTWICE=\"${FROM_FILE}\\n2\"\r\nFIXED=mine\r\n"
ASK = """
import json, os, sys
from hermes_cli.config import load_config
from hermes_cli.env_loader import load_hermes_dotenv
from hermes_cli.profiles import list_profiles
root, *homes = sys.argv[1:]
load_hermes_dotenv(hermes_home=homes[0])
answer = {"env": {name: os.environ[name] for name in ("FROM_FILE", "TWICE", "FIXED")}, "configs": []}
answer["profiles"] = [profile.name for profile in list_profiles()]
for os.environ["HERMES_HOME"] in homes:
    answer["configs"].append([load_config().get(key) for key in ("mine", "fixed")])
print(json.dumps(answer))
"""


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


def test_settings_variables_and_profiles_are_those_of_hermes(hermes, hermes_python, home, tmp_path, monkeypatch):
    monkeypatch.setenv("FROM_SHELL", "shell")
    monkeypatch.setenv("HERMES_MANAGED_DIR", str(tmp_path / "managed"))
    write(tmp_path / "managed" / "config.yaml", "fixed: {by_admin: theirs}")
    write(tmp_path / "managed" / ".env", "FIXED=theirs")
    homes = [tmp_path / f"home{number}" for number in range(len(CONFIGS))]
    for folder, text in zip(homes, CONFIGS, strict=True):
        write(folder / "config.yaml", text)
        write(folder / ".env", ENV)
    write(homes[2] / "backups" / "config" / "config.yaml.good.20260101-000000", "mine: older")
    write(homes[2] / "backups" / "config" / "config.yaml.good.20260102-000000", "mine: newer")
    for name in ("work/.env", "ghost/logs/a.log", "gone/config.yaml", ".deleted/gone", "default/.env", "No Name/.env"):
        write(home / "profiles" / name)
    ours = {
        "env": read_env(homes[0]),
        "configs": [[config_in_effect(each / "config.yaml").get(key) for key in ("mine", "fixed")] for each in homes],
        "profiles": Home(home).profiles(),
    }
    asked = subprocess.run([hermes_python, "-I", "-c", ASK, home, *homes], capture_output=True, env=os.environ)
    assert asked.returncode == 0, asked.stderr
    assert ours == json.loads(asked.stdout.splitlines()[-1])
    assert ours["configs"][2][0] == (3 if HERMES_IS_0_19 else "newer")


def test_a_repeated_key_never_lifts_a_limit(hermes, home):
    block = "plugins:\n  config:\n    clew:\n      allow_tools: [{}]\n"
    write(home / "config.yaml", block.format("terminal") + block.format(""))
    settings = load_settings(Home(home))
    assert settings.allow_tools == []
    assert ("sets plugins on line 1 and again on line 5" in settings.problem) != HERMES_IS_0_19


def test_of_a_repeated_key_the_last_is_edited():
    assert (
        with_key("a:\n  b: 1\na:\n  b: 2\n  b: 3 # note\n", ("a", "b"), 4) == "a:\n  b: 1\na:\n  b: 2\n  b: 4 # note\n"
    )


KEYS = st.sampled_from(["a", "b", "on", "y", "two words", "é"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text("a: #{},'\"\\"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)


@given(st.dictionaries(KEYS, VALUES), st.sampled_from([None, 2, "\t"]), st.lists(KEYS, min_size=1, max_size=3), VALUES)
def test_json_stays_json_when_a_key_is_set(config, indent, keys, value):
    edited = with_key(json.dumps(config, indent=indent), keys, value)
    inner = config
    for key in keys[:-1]:
        if not isinstance(inner.get(key), dict):
            inner[key] = {}
        inner = inner[key]
    inner[keys[-1]] = value
    assert json.loads(edited) == parse_yaml(edited, "edited") == config


def test_settings_are_saved_in_a_flow_mapping(home):
    write(home / "config.yaml", "{model: {default: x},  # note\n plugins: {enabled: [a]}}\n")
    save_settings(Home(home), {"max_items": 7})
    assert load_settings(Home(home)).max_items == 7
    assert (home / "config.yaml").read_text().startswith("{model: {default: x},  # note\n plugins: {enabled: [a], ")


def test_aliases_without_end_are_refused(home):
    write(home / "config.yaml", "a: &a [*a]")
    with pytest.raises(InvalidInput, match="aliases"):
        read_config(home / "config.yaml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
def test_env_in_any_encoding(home, encoding):
    (home / ".env").write_bytes("A=é\r\nexport B = 'two\r\nlines'\r\nBARE\r\n".encode(encoding))
    assert read_env(home) == {"A": "é", "B": "two\nlines"}


def test_the_default_home_takes_hermes_suffix(tmp_path, monkeypatch):
    root = tmp_path / "user" / ("hermes-beta" if IS_WINDOWS else ".hermes-beta")
    root.mkdir()
    monkeypatch.setenv("HERMES_DATA_DIR_SUFFIX", "-beta")
    assert find_home().root == root
