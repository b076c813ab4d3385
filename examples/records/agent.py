"""A stand-in for an agent, so that the example needs no model."""

import json
import sys

TEAMS = {
    "billing": ("charged", "refund", "invoice", "請求"),
    "shipping": ("parcel", "delivery", "荷物"),
    "accounts": ("password", "log in"),
}

# A model would read the brief. Its last line is there for scripts: the units, as JSON.
(unit,) = json.loads(sys.stdin.buffer.read().splitlines()[-1])
message = unit["data"]["message"].lower()
team = next((team for team, words in TEAMS.items() if any(word in message for word in words)), "other")
print(json.dumps({"team": team, "urgent": "urgent" in message or "至急" in message}))
