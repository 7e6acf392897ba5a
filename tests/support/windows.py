"""What the tests need on Windows."""

import ctypes
import os
import sys
from pathlib import Path

import pytest

IS_WINDOWS = sys.platform == "win32"
IS_WINE = IS_WINDOWS and hasattr(ctypes.windll.ntdll, "wine_get_version")
needs_hermes_shell = pytest.mark.skipif(IS_WINE, reason="Under Wine, bash hangs in the pipes of Hermes' terminal.")
needs_mcp_server = pytest.mark.skipif(IS_WINE, reason="The MCP server runs on Hermes 0.19, which Wine lacks.")


def not_on_windows(reason):
    return pytest.mark.skipif(IS_WINDOWS, reason=reason)


def make_fixtures_portable():
    """A test's own files get the bytes that they get elsewhere. One that needs a link or a named pipe is skipped."""
    write_text, read_text, symlink = Path.write_text, Path.read_text, os.symlink

    def link_or_skip(target, link, *arguments, **options):
        try:
            symlink(target, link, *arguments, **options)
            # Wine reports success, and makes none.
            os.lstat(link)
        except OSError:
            # pytest links to its latest folder, and can do without.
            if os.fspath(link).endswith("current"):
                raise
            pytest.skip("Symlinks need a privilege on Windows.")

    Path.write_text = lambda path, text, encoding="utf-8", errors=None, newline="\n": write_text(
        path, text, encoding, errors, newline
    )
    Path.read_text = lambda path, encoding="utf-8", errors=None: read_text(path, encoding, errors)
    os.symlink = link_or_skip
    os.mkfifo = lambda *arguments: pytest.skip("Windows has no named pipes among its files.")
