"""The verbs of `clew layers` that do a whole job, and leave the agent offered only the current copy."""

import shlex

from app.cli.commands import AddVerb, Console, Options
from app.cli.nouns.layers.output import after_recovery, answer, print_files
from engine.api.layers import changes, reports


def add_verbs(add: AddVerb) -> None:
    add(customise, "skill").add_argument("--label", help="what to name the copy after; else the skill")
    add(update, "layer").add_argument("--review-hash", metavar="HASH", help="confirm the result that had this hash")
    add(use, "layer", "copy?")
    add(undo, "layer")


def customise(options: Options, console: Console) -> None:
    """Give Hermes an editable copy of a skill in its place."""
    from engine.api.layers import customising

    done = customising.customise(after_recovery(console), options.skill, options.label)
    if done.copy:
        lines = [done.copy.message, f"Edit it in skills/{done.copy.skill_id}.", *done.warnings]
    else:
        lines = [f"The copy needs your review first: clew layers update {done.layer_id}"]
    answer(console, done, "\n".join(lines))


def update(options: Options, console: Console) -> None:
    """Merge the source's update into your copy and show the result. Once you confirm, Hermes uses only that."""
    from engine.api.layers import customising

    api = after_recovery(console)
    layer = reports.status(api, options.layer)
    if not (layer.waiting or layer.update_available or layer.problem or not layer.preferred):
        answer(console, {"applied": False, "review": None}, f"{layer.label} is up to date.")
        return
    review = reports.diff(api, layer.waiting or changes.refresh(api, layer.id, carry_on=True).candidate_id)
    review_hash = options.review_hash
    if review_hash is None and not console.as_json:
        print_files(console, review.files)
        for warning in review.warnings:
            console.say(warning, "warn")
        if (
            review.state == "ready"
            and console.has_person
            and console.confirm(f"Have Hermes use this, as {review.name}?")
        ):
            review_hash = review.review_hash
    if review_hash is not None:
        copy = customising.confirm(api, review.candidate_id, review.revision, review_hash.strip().lower())
        answer(
            console, {"applied": True, "copy": copy}, f"{copy.message}\nTo take it back: clew layers undo {layer.id}"
        )
        return
    if review.state == "ready":
        next_step = f"To confirm: clew layers update {shlex.quote(options.layer)} --review-hash {review.review_hash}"
    else:
        next_step = f"It needs your decisions first. To see them: clew layers diff {review.candidate_id}"
    answer(console, {"applied": False, "review": review}, next_step)


def use(options: Options, console: Console) -> None:
    """Have Hermes use only a layer's current copy, or an earlier one."""
    from engine.api.layers import customising

    copy = customising.use(after_recovery(console), options.layer, options.copy or "")
    answer(console, copy, copy.message)


def undo(options: Options, console: Console) -> None:
    """Take back the last customise, update or use."""
    from engine.api.layers import customising

    name = customising.undo(after_recovery(console), options.layer)
    answer(console, {"name": name}, f"Hermes uses {name} again.")
