"""Passes a pull request's event on, unless it is a draft."""

import json
import sys

event = json.load(sys.stdin)
if not event.get("pull_request", {}).get("draft"):
    print(json.dumps(event))
