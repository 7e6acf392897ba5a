import os
from pathlib import Path

import pytest

from engine.api import Actor, browsing
from engine.errors import Refused
from tests.support.serialised import api_of


def test_a_path_opens_its_nearest_folder_with_folders_first(workspace, tmp_path):
    folder = tmp_path / "data"
    (folder / "zoo").mkdir(parents=True)
    for name in ("b.csv", "A.csv", ".hidden"):
        (folder / name).write_text("abc")
    (folder / "broken").symlink_to(folder / "gone")
    listing = browsing.folder(api_of(workspace), "f_one", str(folder / "new" / "out.csv"))
    assert [entry.name for entry in listing.entries] == ["zoo", "A.csv", "b.csv", "broken"]
    assert (listing.path, listing.parent) == (str(folder), str(tmp_path))
    assert listing.prefix + listing.rest == str(folder / "new" / "out.csv")


def test_paths_within_the_flows_own_folder_stay_relative(workspace):
    api = api_of(workspace)
    before = browsing.folder(api, "f_one", "report.csv")
    assert (before.prefix, before.rest, before.entries) == ("", "report.csv", [])
    Path(before.path, "old").mkdir(parents=True)
    assert browsing.folder(api, "f_one").path == before.path
    assert browsing.folder(api, "f_one", "old").prefix == f"old{os.sep}"


def test_a_long_folder_is_cut_and_says_so(workspace, tmp_path, monkeypatch):
    monkeypatch.setattr(browsing, "MAX_ENTRIES", 2)
    for name in "abc":
        (tmp_path / name).touch()
    listing = browsing.folder(api_of(workspace), "f_one", str(tmp_path))
    assert listing.is_cut and len(listing.entries) == 2


@pytest.mark.parametrize("kind", ["agent", "nobody"])
def test_only_a_person_browses(workspace, kind):
    with pytest.raises(Refused):
        browsing.folder(api_of(workspace, Actor(kind)), "f_one")
