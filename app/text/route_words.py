"""Webhook routes in words, for the window and the command line alike."""

from app.text.words import count
from engine.home.profiles import Home
from engine.home.webhooks import Route
from engine.home.webhooks.checkup import RouteReport

_SIGNATURES = {"required": "Required. The secret is never shown.", "off": "Not checked", "missing": "No secret is set"}


def events_of(route: Route) -> str:
    return ", ".join(route.events) or "Any event"


def kind_of(route: Route, home: Home) -> str:
    if route.profile != home.profile:
        return f"Profile {route.profile}"
    return "Static" if route.static else "Dynamic"


def job_name(report: RouteReport) -> str:
    return report.job.name if report.job else report.route.cron_job


def destination_of(report: RouteReport) -> str:
    if report.route.cron_job:
        return f"job {job_name(report)}"
    return ", ".join(target.text for target in report.targets) or report.route.deliver


def route_facts(report: RouteReport) -> list[tuple[str, str]]:
    route = report.route
    # The description that Clew stored has the name that the flow had then.
    repeats_flow = report.flow_name and route.description.startswith("Runs the flow ")
    return [
        ("About", "" if repeats_flow else route.description),
        ("Address", route.url),
        ("Profile", "" if route.profile == "default" else route.profile),
        ("Events", events_of(route)),
        ("Filters", count(route.filters, "condition") if route.filters else ""),
        ("Signature", _SIGNATURES[route.signature]),
        _what_it_starts(report),
        ("Bursts", _bursts_of(route)),
        ("Follow-ups", "The chat's agent also sees what was delivered" if route.mirror_to_session else ""),
        ("Kind", "Static, in config.yaml" if route.static else "Dynamic"),
        ("Created", route.created_at[:10]),
    ]


def _what_it_starts(report: RouteReport) -> tuple[str, str]:
    if report.flow_name:
        return "Runs flow", report.flow_name
    if report.route.cron_job:
        return "Fires job", job_name(report)
    return "Agent", "No: the prompt is sent as the message" if report.route.deliver_only else "Yes"


def _bursts_of(route: Route) -> str:
    if (bursts := route.coalesce) is None:
        return ""
    return (
        f"Only the last event for each {bursts.key} runs, after {bursts.window_seconds:g} s of quiet "
        f"or at most {bursts.max_wait_seconds:g} s"
    )
