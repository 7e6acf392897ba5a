"""Webhook routes in words, for the window and the command line alike."""

from app.text.words import count
from engine.api.route_tests import FilterVerdict, RouteTest, Unmatched
from engine.api.webhooks import Route, RouteView

_SIGNATURES = {"required": "Required", "off": "Not checked", "missing": "No secret is set"}


def events_of(route: Route) -> str:
    return ", ".join(route.events) or "Any event"


def kind_of(view: RouteView) -> str:
    route = view.route
    if view.of_other_profile:
        return f"Profile {route.profile}"
    return "Static" if route.static else "Dynamic"


def job_name(view: RouteView) -> str:
    return view.job_name or view.route.cron_job


def destination_of(view: RouteView) -> str:
    if view.route.cron_job:
        return f"job {job_name(view)}"
    return ", ".join(target.text for target in view.targets) or view.route.deliver


def route_facts(view: RouteView) -> list[tuple[str, str]]:
    route = view.route
    # The description that Clew stored has the name that the flow had then.
    repeats_flow = view.flow_name and route.description.startswith("Runs the flow ")
    return [
        ("About", "" if repeats_flow else route.description),
        ("Address", route.url),
        ("Profile", "" if route.profile == "default" else route.profile),
        ("Events", events_of(route)),
        ("Filters", count(route.filters, "condition") if route.filters else ""),
        ("Signature", _SIGNATURES[route.signature]),
        _what_it_starts(view),
        ("Toolsets", ", ".join(route.toolsets)),
        ("Bursts", _bursts_of(route)),
        ("Follow-ups", "The chat's agent also sees what was delivered" if route.mirror_to_session else ""),
        ("Kind", "Static, in config.yaml" if route.static else "Dynamic"),
        ("Created", route.created_at[:10]),
    ]


def _what_it_starts(view: RouteView) -> tuple[str, str]:
    if view.flow_name:
        return "Runs the flow", view.flow_name
    if view.route.cron_job:
        return "Runs the job", job_name(view)
    return "Runs", "No agent: the prompt is sent as the message" if view.route.deliver_only else "The agent"


def _bursts_of(route: Route) -> str:
    if (bursts := route.coalesce) is None:
        return ""
    return (
        f"Only the last event for each {bursts.key} runs, after {bursts.window_seconds:g} s of quiet "
        f"or at most {bursts.max_wait_seconds:g} s"
    )


def what_sending_does(view: RouteView) -> str:
    route = view.route
    if view.flow_name:
        work = f"runs the flow {view.flow_name}"
    elif route.cron_job:
        work = f"runs the job {job_name(view)}"
    else:
        work = "sends the prompt as a message" if route.deliver_only else "starts the agent, with its tools"
    script = f"runs {route.script} and " if route.script and not view.flow_name else ""
    whom = "; ".join(target.words for target in view.targets)
    return (
        f"This runs for real, and may cost money. The event is signed and sent to {route.url}, on Hermes' machine. "
        f"If the route lets it through, Hermes {script}{work}." + (f" Delivery: {whom}." if whom else "")
    )


def result_in_words(test: RouteTest) -> str:
    if test.stopped_by:
        return f"Stopped. {test.reason}"
    return "It gets through." if test.event == "unknown" else f"It gets through, as {test.event}."


def verdict_in_words(verdict: FilterVerdict) -> str:
    return verdict.condition + (f" (the event has {verdict.found})" if verdict.found and not verdict.is_met else "")


def unmatched_in_words(unmatched: Unmatched) -> str:
    near = f"Did you mean {' or '.join(f'`{{{path}}}`' for path in unmatched.near)}?" if unmatched.near else ""
    return " ".join(filter(None, (f"`{{{unmatched.path}}}` matches nothing.", unmatched.why, near)))
