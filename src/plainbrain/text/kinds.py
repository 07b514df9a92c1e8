"""The kinds of fact, and the other names that they go by. Light."""

KINDS = (
    "rule",
    "correction",
    "decision",
    "gotcha",
    "env-fact",
    "repo-fact",
    "live-state",
    "measurement",
    "personal",
    "idea",
    "question",
    "activity",
    "secret",
    "identifier",
)
# A ledger and `Cue.kind` call a rule a convention, and an idea backlog.
OTHER_NAMES = {
    "convention": "rule",
    "directive": "rule",
    "backlog": "idea",
    "correction-incident": "correction",
    "remember": "repo-fact",
}


def kind_called(name: str) -> str:
    """The kind that goes by this name."""
    return OTHER_NAMES.get(name, name)
