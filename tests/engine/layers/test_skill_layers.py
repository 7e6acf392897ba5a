import hashlib

import pytest

from engine.errors import InvalidInput
from engine.importers.skill_layers import import_store, waiting_layers
from tests.support.layers import edit, plugin_store, read, write


def test_an_imported_layer_refreshes_and_rolls_back(bench, home):
    export = plugin_store(home)
    edit(export, "Rule 1.", "Mine 1.")
    edit(bench.source, "Rule 9.", "Theirs 9.")
    before = read(home / "plugin-data" / "skill-layers"), read(bench.skills)
    assert waiting_layers(bench.home) == 1
    [layer] = import_store(bench.home).imported
    assert (import_store(bench.home).already_here, waiting_layers(bench.home)) == ([layer.id], 0)
    assert (read(home / "plugin-data" / "skill-layers"), read(bench.skills)) == before
    merged = read(bench.publish(bench.layers.refresh(layer.id)))
    assert list(merged) == ["SKILL.md"] and b"Mine 1." in merged["SKILL.md"] and b"Theirs 9." in merged["SKILL.md"]
    [checkpoint] = bench.reports.status("Old notes").checkpoints
    assert "kept.md" in read(bench.publish(bench.layers.rollback("Old notes", checkpoint.id)))


def test_damage_costs_only_what_it_touches(bench, home):
    def damage(data):
        digest = hashlib.sha256(data).hexdigest()
        write(home / "plugin-data" / "skill-layers" / "objects", {f"{digest[:2]}/{digest[2:]}": "damaged"})

    damage(read(plugin_store(home, "Broken"))["SKILL.md"])
    plugin_store(home, "Fine")
    damage(b"Kept for Fine.\n")
    report = import_store(bench.home)
    assert [layer.label for layer in report.imported] == ["Fine"]
    assert len(report.problems) == 2 and all("is damaged" in problem for problem in report.problems)


def test_a_file_that_is_no_store_is_named(bench, home):
    write(home / "plugin-data" / "skill-layers", {"data.db": "not a database"})
    with pytest.raises(InvalidInput, match=r"data\.db"):
        import_store(bench.home)
