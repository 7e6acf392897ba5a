"""Run as a script, with `python -I -S imports.py SOURCE BUNDLE`: prints the imports that the bundle can't serve.

Most libraries are imported inside functions, so one that is missing would otherwise show only when its feature is used.
"""

import ast
import sys
import traceback
from pathlib import Path

source, bundle = map(Path, sys.argv[1:])
statements = {"import widgets.canvas.nodegraph": None}  # It prepares the way for NodeGraphQt.
for path in (path for package in ("app", "widgets", "engine") for path in (source / package).rglob("*.py")):
    if "in_hermes" not in path.parts and path.stem != "__main__":
        statements[f"import {'.'.join(path.relative_to(source).with_suffix('').parts).removesuffix('.__init__')}"] = (
            None
        )
        nodes = ast.walk(ast.parse(path.read_bytes()))
        statements |= {ast.unparse(node): None for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)}

sys.path[:] = map(str, [bundle / "base_library.zip", *bundle.glob("python3*/lib-dynload"), bundle])
for statement in statements:
    try:
        exec(statement, {})
    except Exception as error:
        print(statement, *traceback.format_exception_only(error))
