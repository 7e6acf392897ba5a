import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.api import Actor, open_api, profiles
from engine.errors import NotFound
from engine.home.config import parse_yaml, with_key
from engine.home.profiles import Home, find_home
from engine.home.settings import load_settings, save_settings
from engine.nodes.tools.toolbox import access
from tests.support.flows import build, run

PLUGINS = [
    "",
    "plugins:\n",
    "plugins: {}\n",
    "plugins: {enabled: [a]}\n",
    "plugins:\n    enabled:\n    - a   # note\n",
    "plugins:\n  config:\n    b: {x: 1}\n    clew:\n      allow_tools:\n        - old\n      max_items: 5  # note\n",
    "plugins:\n  config:\n    clew:\n",
]


@given(
    st.sampled_from(PLUGINS),
    st.sampled_from(["", "\ufeff"]),
    st.sampled_from(["\n", "\r\n"]),
    st.lists(st.text("ab: #'\"\\é\n")),
)
def test_setting_a_key_keeps_every_other_byte(plugins, bom, newline, value):
    head, tail = bom + "# Mine\nmodel:   {default: 'no'}\n", "\n# About the rest\nrest: |\n  text\n"
    head, plugins, tail = (part.replace("\n", newline) for part in (head, plugins, tail))
    edited = with_key(head + plugins + tail, ("plugins", "config", "clew", "allow_tools"), value)
    assert edited.startswith(head) and tail in edited and edited.count("# note") == plugins.count("# note")
    assert parse_yaml(edited.removeprefix(bom), "edited")["plugins"]["config"]["clew"]["allow_tools"] == value


def test_the_blocked_list_can_be_replaced_but_not_wholly(home):
    def levels(*tools):
        return [access(tool, load_settings(Home(home))) for tool in tools]

    assert levels("terminal", "read_file", "flow_run") == ["needs_grant", "open", "never"]
    save_settings(Home(home), {"blocked_tools": "read_file, process", "allow_tools": ["flow_run"]})
    assert levels("terminal", "read_file", "process_manage") == ["open", "needs_grant", "needs_grant"]
    assert set(levels("mcp__messaging__messages_send", "flow_run", "mcp__clew__flow_run", "kanban_x")) == {"never"}


def test_unreadable_settings_refuse_calls_but_not_local_flows(workspace, home):
    (home / "config.yaml").write_text("a: 1\nb: [\n")
    nodes = run(workspace, build({"text": "input.text", "search": ("preset.web_search", {"query": "x"})}))["nodes"]
    assert nodes["text"]["status"] == "done" and "config.yaml is not valid YAML: line 3" in nodes["search"]["error"]


def test_homes_and_profiles(home, monkeypatch, tmp_path):
    (home / "profiles" / "work").mkdir(parents=True)
    (home / "profiles" / "work" / "SOUL.md").touch()
    (home / "active_profile").write_text("work\n")
    assert [find_home().profile, find_home(profile="default").profile, find_home(str(home)).profile] == [
        "work",
        "default",
        "default",
    ]
    assert find_home(str(home / "profiles" / "work")) == Home(home, "work")
    with pytest.raises(NotFound):
        find_home(profile="../work")
    monkeypatch.delenv("HERMES_HOME")
    assert find_home() is None
    with open_api(Actor("nobody")) as api:
        assert profiles.current(api).is_demo and profiles.current(api).data_folder.startswith(str(tmp_path))
