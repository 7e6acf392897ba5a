"""What every use case gets from the API's core: one actor, masking, events and stopping."""

import threading
from queue import SimpleQueue

import pytest

from engine.api import Actor, Api, actor_at_shell, cache, settings
from engine.api.settings import SettingsChanged
from engine.errors import Cancelled, Refused
from tests.support.crons import KEY


def acting_as(api, kind, **more):
    return Api(api.connection, Actor(kind, **more))


@pytest.mark.parametrize("mark", ["HERMES_SESSION_ID", "HERMES_REAL_HOME", "HERMES_GATEWAY_SESSION"])
def test_a_shell_that_hermes_started_is_an_agents_even_with_a_terminal(monkeypatch, mark):
    assert [actor_at_shell(has_terminal).kind for has_terminal in (True, False)] == ["person", "nobody"]
    monkeypatch.setenv(mark, "1")
    assert actor_at_shell(has_terminal=True).kind == "agent"


def test_a_result_is_masked_unless_someone_other_than_an_agent_reveals_it(api, home):
    (home / "config.yaml").write_text(f"plugins: {{config: {{clew: {{hermes_python: /opt/{KEY}/python}}}}}}")
    askers = (api, api.revealing(), acting_as(api, "nobody").revealing(), acting_as(api, "agent").revealing())
    assert [KEY in settings.read(asker).values["hermes_python"] for asker in askers] == [False, True, True, False]


@pytest.mark.parametrize("kind", ["agent", "nobody"])
def test_only_a_person_widens_what_flows_may_do(api, kind):
    with pytest.raises(Refused):
        settings.change(acting_as(api, kind), {"allow_tools": ["terminal"]})
    settings.change(acting_as(api, kind), {"max_parallel": 7})
    assert {name: settings.read(api).values[name] for name in ("allow_tools", "max_parallel")} == {
        "allow_tools": [],
        "max_parallel": 7,
    }


def test_a_change_on_disk_arrives_as_an_event_and_the_watcher_ends_with_its_last_listener(api, home):
    heard = SimpleQueue()
    subscription = api.subscribe(SettingsChanged, heard.put)
    assert heard.get(timeout=30) == SettingsChanged("")
    (home / "config.yaml").write_text("plugins: [")
    assert "not valid YAML" in heard.get(timeout=30).problem
    watchers = [thread for thread in threading.enumerate() if thread.name == "SettingsChanged"]
    subscription.close()
    for thread in watchers:
        thread.join(30)
    assert watchers and not any(thread.is_alive() for thread in watchers)


def test_a_stopped_task_starts_nothing_and_leaves_other_calls_alone(api):
    task = api.new_task()
    task.stop()
    with pytest.raises(Cancelled):
        cache.size(task)
    assert cache.size(api) == 0


@pytest.mark.parametrize("file_id", ["../../../.env", "grant.key", "runs/../grant.key", "/etc/passwd"])
def test_only_media_files_have_ids(api, file_id):
    with pytest.raises(Refused):
        api.local_file(file_id)
