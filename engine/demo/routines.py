"""Gives the demo home its past chats, a folder for them to have worked in, and routines made of them."""

import sqlite3
import time
from contextlib import closing

import resources
from engine.demo.turns import write_turns
from engine.home.config import parse_yaml
from engine.home.profiles import Home
from engine.learning.transcript import read_transcript
from engine.nodes.services import Services
from engine.routines.edits import add_parameter
from engine.routines.service import RoutineService
from engine.storage.files import MIB, new_id, private_dir, read_text


def seed(home: Home) -> None:
    source = resources.ROOT / "demo_chats.yaml"
    story, desk = parse_yaml(read_text(source, MIB), str(source)), home.path / "desk"
    for name, text in story["files"].items():
        (private_dir((desk / name).parent) / (desk / name).name).write_bytes(text.encode())
    with closing(sqlite3.connect(home.path / "state.db")) as db, db:
        for chat in reversed(story["chats"]):
            started = time.time() - chat["hours_ago"] * 3600
            chat["id"] = new_id(time.strftime("%Y%m%d_%H%M%S", time.localtime(started)), 6)
            row = (chat["id"], chat.get("source", "cli"), started)
            db.execute("INSERT INTO sessions (id, source, started_at) VALUES (?, ?, ?)", row)
            write_turns(db, chat["id"], chat["title"], str(desk), started, chat["turns"])
    service = RoutineService(Services(home))
    for chat in (chat for chat in story["chats"] if "routine" in chat):
        routine = service.save(chat["routine"], read_transcript(home, chat["id"]))
        for name, value in chat.get("parameters", {}).items():
            routine = service.update(routine, add_parameter(routine, name, value))
