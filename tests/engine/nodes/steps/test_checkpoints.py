import pytest

from engine.nodes.steps.checkpoints import Checkpoint


def ended(status, output=""):
    return {"output": output, "exit_code": status, "error": None}


@pytest.mark.parametrize(
    ("checkpoint", "tool", "result", "holds"),
    [
        (("exit_ok",), "terminal", ended(0, '{"exit_code": 1, "error": "x"}'), True),
        (("exit_ok",), "terminal", ended(1, '{"exit_code": 0}'), False),
        (("exit_ok",), "other", {"content": '"exit_code": 0'}, False),
        (("not_error",), "other", {"error": None, "content": "Error: only text"}, True),
        (("not_error",), "other", {"error": "No such file"}, False),
        (("not_error",), "other", {"success": False}, False),
        (("not_error",), "other", {"status": "pending_approval", "error": ""}, False),
        (("not_error",), "web_extract", {"results": [{"url": "u", "error": "404"}]}, False),
        (("not_error",), "terminal", ended(1), True),
        (("not_error",), "terminal", ended(124), False),
        (("not_error",), "terminal", ended(126), False),
        (("not_error",), "terminal", ended(127), False),
        (("not_error",), "terminal", ended(137), False),
        (("not_error",), "terminal", ended(-1), False),
        (("output_contains", 'é\n"b'), "terminal", ended(0, 'café\n"b"'), True),
        (("output_contains", "exit_code"), "terminal", ended(0, "other"), False),
        (("output_contains", "ok"), "terminal", ended(1, "ok"), False),
        (("output_contains", "pump"), "web_search", {"data": {"web": [{"title": "Heat pumps"}]}}, True),
        (("file_exists", "user"), "terminal", ended(0), True),
        (("file_exists", "~"), "terminal", ended(0), True),
        (("file_exists", "user"), "terminal", ended(1), False),
        (("file_exists", "~nobody-at-all/" + "x" * 5000), "terminal", ended(0), False),
    ],
)
def test_a_checkpoint_judges_the_structured_result(checkpoint, tool, result, holds, tmp_path):
    assert (Checkpoint(*checkpoint).fault(tool, result, str(tmp_path)) is None) == holds


def test_a_file_is_looked_for_where_commands_run(tmp_path):
    (tmp_path / "only-here").touch()
    faults = [
        Checkpoint("file_exists", name).fault("terminal", ended(0), str(tmp_path), "only-there".__eq__)
        for name in ("only-there", "only-here")
    ]
    assert faults == [None, "There is no file only-here where Hermes runs commands."]
