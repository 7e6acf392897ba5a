# PyInstaller's recipe for Linux, Windows and macOS. packaging/build.py runs it.
import sys
from pathlib import Path

sys.path[:0] = [SPECPATH, str(Path(SPECPATH).parent)]

import bundle
import notices
from engine import VERSION

work = Path(workpath)
analysis = Analysis(
    [str(bundle.HERE / "entry.py")],
    pathex=[str(bundle.ROOT)],
    binaries=bundle.programs(),
    datas=bundle.data_files(),
    hiddenimports=bundle.hidden_imports(),
    excludes=bundle.EXCLUDED_MODULES,
    # apt upgrades a program while it runs, and a replaced archive would be read at its old offsets.
    noarchive=sys.platform == "linux",
    # pydantic reads this module's source, and without it searches for a minute before the first chat.
    module_collection_mode={"acp.schema": "py"},
)
binaries, datas = bundle.trimmed(analysis.binaries), bundle.trimmed(analysis.datas)
bundle.check_qt_licences(binaries)
datas.append(("THIRD-PARTY.txt", str(notices.write(work / "THIRD-PARTY.txt", analysis.pure + binaries + datas)), "DATA"))
# On Linux Qt finds its plugins by itself. This hook would load Qt for every command, and leak QT_PLUGIN_PATH.
scripts = [entry for entry in analysis.scripts if not (sys.platform == "linux" and entry[0] == "pyi_rth_pyside6")]
modules = PYZ(analysis.pure)
icon = None if sys.platform == "linux" else str(bundle.draw_icon(work / "clew.png", 1024))


def program(name, console):
    utf8 = [("X utf8", None, "OPTION")]
    return EXE(modules, scripts, utf8, name=name, console=console, icon=icon, exclude_binaries=True, upx=False)


programs = [program("clew", console=sys.platform != "darwin")]
if sys.platform == "win32":
    programs.append(program("clew-window", console=False))
folder = COLLECT(*programs, binaries, datas, name="clew", upx=False)
if sys.platform == "darwin":
    BUNDLE(folder, name="Clew.app", icon=icon, bundle_identifier=bundle.APP_ID, version=VERSION)
