"""A tool for how the profile's jobs and flows are doing."""

from engine.agent.tool import Json, reads
from engine.api import Api

_MOST_LISTED = 15


@reads
def cron_overview(api: Api) -> Json:
    """See which cron jobs and flows fail, and what they cost. It covers runs marked ok that did not do their task."""
    from engine.api import overview

    found = overview.current(api, all_profiles=False)
    spending = found.spending
    return {
        "trouble": [
            {
                "cause": group.title,
                "detail": group.detail,
                "remedy": group.advice,
                "concerns": [concern.subject for concern in group.concerns[:_MOST_LISTED]],
            }
            for group in found.attention[:_MOST_LISTED]
        ],
        "causes_in_all": len(found.attention),
        "this_month": spending.month.words,
        "forecast": spending.forecast.words,
        "dearest_in_30_days": [[line.subject.name, line.amount.words] for line in spending.spenders[:_MOST_LISTED]],
        "waste": [[each.subject.name, each.message] for each in found.waste[:_MOST_LISTED]],
    }
