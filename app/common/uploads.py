"""Hands a file of this machine to the engine, which may be on another."""

from pathlib import Path

from engine.api import Api, media, own_files, own_media


def upload_file(api: Api, typed: str) -> str:
    """Gives the path of its copy, for a File node."""
    file = own_media.chosen_file(typed, own_media.MAX_UPLOAD_BYTES)
    return media.upload(api, file, own_files.read_bytes(Path(file.path), own_media.MAX_UPLOAD_BYTES))


def pick_file(api: Api, flow_id: str, node_id: str, typed: str) -> str:
    """Gives the path for the File node: the file's own if the engine can read it there, and else that of a copy."""
    file = own_media.chosen_file(typed)
    return file.path if media.allow_file(api, flow_id, node_id, file) else upload_file(api, typed)
