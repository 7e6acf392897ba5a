import runpy
from types import SimpleNamespace

import pytest

from tests.support.hermes import REPO

bundle = SimpleNamespace(**runpy.run_path(str(REPO / "packaging" / "bundle.py")))
SPELLINGS = ("PySide6/Qt/lib/libQt6{}.so.6", "PySide6/Qt6{}.dll", "PySide6/Qt/lib/Qt{0}.framework/Versions/A/Qt{0}")


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_no_gpl_only_qt_module_gets_into_a_build(spelling):
    def binaries(*modules):
        return [(spelling.format(module), "wheel", "BINARY") for module in modules]

    kept = bundle.trimmed(binaries("Core", "VirtualKeyboard", "Multimedia"))
    assert kept == binaries("Core", "Multimedia")
    bundle.check_qt_licences(kept)
    with pytest.raises(SystemExit, match="LGPL: Charts"):
        bundle.check_qt_licences(binaries("Core", "Charts"))


def test_what_is_found_by_its_folder_is_bundled_and_hermes_gets_source():
    modules, files = bundle.hidden_imports(), [source for source, _ in bundle.data_files()]
    assert {"app.chat.dock", "app.pages.crons", "app.cli.nouns.mcp", "engine.nodes.families.lists"} < set(modules)
    assert not [name for name in modules if "in_hermes" in name]
    assert str(REPO.resolve() / "engine" / "in_hermes" / "plugin" / "__init__.py") in files
