"""The limits that one run works under."""

from engine.flow.limits import DEFAULT_LIMITS, LIMITS_KEY, Limits, changed_limits, limits_of
from engine.records.header import RunSetup


def limits_in_force(setup: RunSetup) -> Limits:
    """The flow's, unless the run was given others.

    An agent can write any file and wrap any flow. So a file gives it no more than the defaults, and a flow's own limits
    also hold where it is a sub-flow.
    """
    options, limits = setup.options, limits_of(setup.flow)
    if options.by_agent:
        others = [limits_of(flow) for flow in setup.flows() if LIMITS_KEY in flow.extra]
        others += [DEFAULT_LIMITS] if setup.flow.id.startswith("file_") else []
        limits = Limits(
            min(one.max_calls for one in (limits, *others)), min(one.max_cost_usd for one in (limits, *others))
        )
    return changed_limits(limits, options.max_calls, options.max_cost_usd)
