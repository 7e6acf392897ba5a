"""Layers and their sources, for tests."""

import hashlib
import json
import sqlite3
import uuid
from contextlib import closing
from pathlib import Path

from engine.home.profiles import Home
from engine.layers.layers import Layers
from engine.layers.reports import Reports
from tests.support.skills import skill_text

BODY = "".join(f"Rule {number}.\n\n" for number in range(1, 10))


def write(folder, files):
    """None deletes a file."""
    for path, content in files.items():
        target = folder / path
        if content is None:
            target.unlink()
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def read(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def edit(folder, old, new, path="SKILL.md"):
    text = (folder / path).read_bytes()
    assert old.encode() in text
    (folder / path).write_bytes(text.replace(old.encode(), new.encode()))


class Bench:
    """A home with the skill `notes`."""

    def __init__(self, folder, files=None):
        self.home = Home(folder)
        self.skills = folder / "skills"
        self.layers = Layers(self.home)
        self.source = write(self.skills / "writing" / "notes", {"SKILL.md": skill_text("notes", BODY)} | (files or {}))

    @property
    def reports(self):
        return Reports(self.home)

    def diff(self, prepared):
        return self.reports.diff(prepared.candidate_id)

    def publish(self, prepared):
        review = self.diff(prepared)
        return Path(self.layers.publish(review.candidate_id, review.revision, review.review_hash).path)

    def start(self, label="Mine"):
        return self.publish(self.layers.derive("writing/notes", label))

    def resolve(self, prepared, path, take, content=b"", number=None):
        revision = self.diff(prepared).revision
        return self.layers.resolve(prepared.candidate_id, revision, path, take, content, number)

    def conflict(self):
        """Publishes Mine, then has both sides change rules 2 and 8, and the source alone rule 5."""
        copy = self.start()
        for folder, word in ((copy, "Mine"), (self.source, "Theirs")):
            edit(folder, "Rule 2.", f"{word} 2.")
            edit(folder, "Rule 8.", f"{word} 8.")
        edit(self.source, "Rule 5.", "Theirs 5.")
        return copy


def plugin_store(home, label="Old notes", old_home="/elsewhere/.hermes"):
    """A store as Skill Layers writes it, for `writing/notes` as it is now. Gives the folder of its one export."""
    root = home / "plugin-data" / "skill-layers"
    root.mkdir(parents=True, exist_ok=True)
    layer, export, checkpoint = (str(uuid.uuid4()) for _ in range(3))
    name = f"sl-old-notes-{layer.replace('-', '')[:12]}-{export.replace('-', '')[:16]}"
    source = read(home / "skills" / "writing" / "notes")
    published = source | {"SKILL.md": source["SKILL.md"].replace(b"name: notes", f"name: {name}".encode())}
    with closing(sqlite3.connect(root / "data.db")) as database, database:
        database.executescript(
            "CREATE TABLE IF NOT EXISTS metadata (key TEXT PRIMARY KEY, value TEXT);"
            "CREATE TABLE IF NOT EXISTS records (kind TEXT, id TEXT, payload TEXT, PRIMARY KEY (kind, id));"
            "CREATE TABLE IF NOT EXISTS snapshots (digest TEXT PRIMARY KEY, representation TEXT, manifest TEXT);"
            "PRAGMA user_version = 1"
        )

        def snapshot(files, representation, identity):
            entries = []
            for path, data in sorted(files.items()):
                digest, bits = hashlib.sha256(data).hexdigest(), 0o111 * path.endswith(".sh")
                write(root / "objects", {f"{digest[:2]}/{digest[2:]}": data})
                entries += [
                    {"path": path, "sha256": digest, "size": len(data), "executable": bits > 0, "execute_bits": bits}
                ]
            manifest = {"format_version": 1, "representation": representation, "identity": {"name": identity}}
            text = json.dumps(manifest | {"files": entries}, ensure_ascii=False, sort_keys=True, separators=(",", ":"))
            digest = hashlib.sha256(text.encode()).hexdigest()
            database.execute("REPLACE INTO snapshots VALUES (?, ?, ?)", (digest, representation, text))
            return digest

        base = snapshot(source, "raw", "notes")
        shared = {"layer_id": layer, "base_snapshot": base, "created_at": "2026-09-01T10:00:00Z"}
        kept = snapshot(published | {"kept.md": f"Kept for {label}.\n".encode()}, "raw", name)
        records = {
            ("sources", "source-1"): {
                "display_name": "notes",
                "root": f"{old_home}/skills",
                "relative": "writing/notes",
            },
            ("layers", layer): {"label": label, "source_id": "source-1", "preferred_export_id": export, "revision": 2},
            ("exports", export): shared | {"selector": name, "initial_snapshot": snapshot(published, "export", name)},
            ("checkpoints", checkpoint): shared | {"export_id": export, "identity": name, "captured_snapshot": kept},
        }
        for (kind, key), payload in records.items():
            database.execute("REPLACE INTO records VALUES (?, ?, ?)", (kind, key, json.dumps(payload | {"id": key})))
        for pair in (("home", old_home), ("skills_dir", f"{old_home}/skills")):
            database.execute("REPLACE INTO metadata VALUES (?, ?)", pair)
    return write(home / "skills" / name, published | {".skill-layers-export.json": "{}"})
