"""Wiring Plainbrain into pi, and out again: an extension, the MCP server, skills and agents."""

from __future__ import annotations

import json
import os
import re

from plainbrain.changes.plan import Plan
from plainbrain.changes.receipt import Receipt
from plainbrain.core.host_folders import pi_dir, user_file
from plainbrain.hosts import INSTRUCTIONS, SERVER, shipping, wiring
from plainbrain.hosts.settings import Settings

TITLE = "pi"
READS_SHARED_SKILLS = True
# The shipped agents name Claude Code's tools. pi has none of its own for the web, so `bash` stands in.
TOOLS = {"Glob": "find, ls", "MultiEdit": "edit", "WebSearch": "bash", "WebFetch": "bash"}


def _extension() -> str:
    return os.path.join(pi_dir(), "extensions", "plainbrain.js")


def _servers(plan: Plan) -> Settings:
    return Settings(plan, os.path.join(pi_dir(), "mcp.json"))


def _for_pi(agent: str) -> str:
    def tools(line: re.Match[str]) -> str:
        names = (TOOLS.get(name, name.lower()) for name in re.findall(r"[\w-]+", line[1]))
        return f"tools: {', '.join(dict.fromkeys(names))}"

    header, rule, body = agent.partition("\n---\n")
    header = re.sub(r"(?m)^tools:(.*)$", tools, re.sub(r"\nmodel:.*", "", header))
    return header + rule + body


def files(ledger: bool) -> dict[str, str]:
    """The skills and agents, by the path that each is installed at. pi's subagent extension reads the agents."""
    agents = shipping.agents(os.path.join(pi_dir(), "agents")) if ledger else {}
    skills = shipping.skills(os.path.join(pi_dir(), "skills"), ledger)
    return skills | {path: _for_pi(text) for path, text in agents.items()}


def instructions_file() -> str:
    return user_file("pi")


def is_present() -> bool:
    return os.path.isdir(pi_dir())


def wired_program(plan: Plan) -> str | None:
    text = plan.open(_extension()).text if plan.exists(_extension()) else ""
    found = re.search(r'(?m)^const COMMAND = \[("(?:[^"\\]|\\.)*")', text)
    return str(json.loads(found[1])) if found else None


def obstacles(plan: Plan) -> list[str]:
    text = plan.open(_extension()).text if plan.exists(_extension()) else ""
    watched = re.search(r"(?m)^const WATCHED = (.*)", text)
    if not watched:
        return []
    return wiring.outdated("pi", TITLE, [tool for tool in ("bash", "powershell", "grep") if tool not in watched[1]])


def install(plan: Plan, dir: str | None = None) -> Receipt:
    servers, options = _servers(plan), ["--dir", dir] if dir else []
    if not wired_program(plan):
        servers.note_empties()
    values = {"@COMMAND@": [wiring.program("brain-hook"), "pi", *options], "@INSTRUCTIONS@": INSTRUCTIONS}
    code = re.sub("|".join(values), lambda name: json.dumps(values[name[0]]), shipping.shipped("pi/extension.js"))
    shipping.place_file(plan, _extension(), code, sign=lambda comment: f"// {comment}")
    # Without direct exposure the tools hide behind pi's `codemode`.
    servers.set_server(SERVER, {**wiring.server(dir), "exposure": "direct"})
    return wiring.finish_install(plan, "pi", _extension(), "An extension, the MCP server and skills.")


def uninstall(plan: Plan) -> Receipt:
    servers = _servers(plan)
    servers.drop_server(SERVER)
    servers.drop_record()
    shipping.remove_file(plan, _extension())
    if plan.exists(_extension()):
        plan.warnings.append(f"{_extension()} has been edited, so it was left. Delete it to stop the hooks.")
    return wiring.finish_uninstall(plan, "pi", _extension())
