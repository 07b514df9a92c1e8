"""What happens while an agent works.

Hooks:     `respond` answers an `events.Event`, through `injector`, `briefing` and `log`. `spool` leaves slow work.
Capture:   `cues` finds lasting statements in a prompt, the `cue_*` modules hold and match them, `capture` saves them.
Goals:     `sessions` is the API, over `plainbrain.desks`, `goal_entries`, `context`, `tallies` and `liveness`.
Episodes:  `episodes` is the API, over `ingest`, `transcript_reader` and `archive`.
"""
