"""Files reach the engine as bytes or as a grant, and come back by id."""

from pathlib import Path

import pytest
from msgspec.structs import replace

from app.common.uploads import pick_file, upload_file
from engine.api import Actor, Api, media, own_media
from engine.api.masking import MASK, redact
from engine.errors import InvalidInput, NotFound, Refused
from tests.support.flows import build, run
from tests.support.media import picture, upload


@pytest.fixture
def photo(tmp_path):
    (path := tmp_path / "holiday.png").write_bytes(picture())
    return str(path)


def read(workspace, path):
    return run(workspace, build({"f": ("input.file", {"path": path})}))["nodes"]["f"]


def test_a_picked_file_is_read_where_it_is_and_its_value_is_fetched_by_id(api, workspace, photo):
    assert pick_file(api, "f_test", "f", photo) == photo
    file_id = media.file_id(api, read(workspace, photo)["outputs"]["file"]["$media"]["path"])
    assert file_id.startswith("runs/") and api.local_file(file_id).read_bytes() == picture()
    with pytest.raises(NotFound):
        media.file_id(api, photo)


def test_a_file_picked_on_another_machine_is_copied_and_its_namesake_here_is_not_granted(
    api, workspace, photo, monkeypatch
):
    elsewhere = replace(own_media.chosen_file(photo), mark=(1, 2, 3))
    monkeypatch.setattr(own_media, "chosen_file", lambda *given: elsewhere)
    copy = pick_file(api, "f_test", "f", photo)
    assert Path(copy).is_relative_to(workspace.data_dir / "uploads") and read(workspace, copy)["status"] == "done"
    assert "was not picked" in read(workspace, photo)["error"]


def test_the_credentials_of_a_home_that_is_not_this_machines_default_are_refused(api, home, tmp_path, monkeypatch):
    (home / "auth.json").write_text("{}")
    monkeypatch.setenv("HERMES_HOME", str(tmp_path / "other"))
    with pytest.raises(Refused, match="credentials"):
        upload_file(api, str(home / "auth.json"))


@pytest.mark.parametrize("name", ["", ".", "..", "../grant.key", "a/b.png", "/a.png"])
def test_an_upload_is_named_by_a_name_and_no_path(api, photo, name):
    with pytest.raises(InvalidInput):
        media.upload(api, replace(own_media.chosen_file(photo), name=name), b"")


def test_an_agent_can_neither_upload_nor_pick_a_file(api, workspace, photo):
    agent = Api(api.connection, Actor("agent"))
    with pytest.raises(Refused):
        upload_file(agent, photo)
    with pytest.raises(Refused):
        pick_file(agent, "f_test", "f", photo)
    assert not (workspace.data_dir / "uploads").exists()


def test_a_file_whose_name_looks_like_a_key_is_found_by_its_masked_path(api, workspace):
    value = read(workspace, upload(workspace, picture(), "sk-learn-results-final-version-2.png"))["outputs"]["file"]
    shown = redact(value["$media"]["path"])
    assert MASK in shown and api.local_file(media.file_id(api, shown)).read_bytes() == picture()
