"""A loop over a model, some of whose first answers can't be used."""

from tests.support.flows import add_blocking_type, build


def rows(count, model, port="value", output="value"):
    nodes = {"in": ("input.json", {"value": list(range(1, count + 1))}), "each": "logic.foreach", "llm": model}
    nodes |= {"pick": ("json.pick", {"path": "n"}), "all": "logic.collect"}
    return build(
        nodes, "in.value each.list", f"each.item llm.{port}", f"llm.{output} pick.data", "pick.value all.value"
    )


def model_with_bad_answers(workspace, *bad):
    asked = []

    def perform(call):
        asked.append(item := call.inputs["value"])
        return {"value": "no idea" if item in bad and asked.count(item) == 1 else {"n": item}}

    add_blocking_type(workspace, "Model", perform, reuse="always", effects="none")
    return asked
