"""How Claude Code's transcript marks a prompt that no person typed. Light."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

# How the prompts start that it writes itself, or relays from another agent or a channel.
OPENINGS = (
    "<task-notification",
    "<teammate-message",
    "<agent-message",
    "<cross-session-message",
    "<channel source=",
    "Another Claude session sent a message",
    "# Autonomous loop ",
    "# /loop tick",
    "The following one-shot scheduled task",
)


def is_from_host(record: Mapping[str, Any]) -> bool:
    origin = record.get("origin")
    if isinstance(origin, dict) and origin.get("kind", "human") != "human":
        return True
    return record.get("promptSource") == "system" or record.get("turnOrigin") == "scheduled" or "wakeupSource" in record
