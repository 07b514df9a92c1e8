"""The commands that a shell line would run, as far as that can be told without running it. Light.

`posix` and `powershell` split a line into commands. Here each is followed to those that it runs in turn.
"""

from __future__ import annotations

from plainbrain.errors import BadInput
from plainbrain.guards import posix
from plainbrain.guards.command import Command, deeper

LONGEST = 200_000  # characters; a hook that runs out of time would let the command through
KEYWORDS = ("if", "then", "elif", "else", "while", "until", "do", "!", "{", "coproc")
SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "fish", "su")
WINDOWS_SHELLS = ("powershell", "pwsh", "cmd")  # what cmd is given reads well enough as PowerShell
# Programs that run the rest of their arguments, and those of their options that take a value.
WRAPPERS = {
    "sudo": "-u -g -h -p -C -D -R -T -U --user --group --host --prompt --chdir",
    "doas": "-u -C",
    "env": "-u -C --unset --chdir",
    "xargs": "-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs",
    "timeout": "-k -s --kill-after --signal",
    "nice": "-n --adjustment",
    "ionice": "-c -n",
    "stdbuf": "-i -o -e",
    "time": "-f -o",
    "exec": "-a",
    "watch": "-n --interval",
    "npx": "-p --package",
    "uvx": "-p --python --from --with",
    "uv run": "-p --python --with --project --directory --extra --group --package",
    **dict.fromkeys(("command", "builtin", "nohup", "setsid", "caffeinate", "corepack", "bunx", "busybox"), ""),
    **dict.fromkeys(("poetry run", "pipenv run", "bundle exec", "pnpm exec", "pnpm dlx", "npm exec"), ""),
}


def commands(text: str, depth: int = 0, powershell: bool = False) -> list[Command]:
    """The commands in the order of the text. A wrapper such as `sudo` is followed by the command that it runs."""
    if len(text) > LONGEST:
        raise BadInput(f"The command is too long to be read: it has over {LONGEST:,} characters.")
    text = text.replace("\r\n", "\n")
    if powershell:
        return _powershell_commands(text, depth)
    found = []
    for command in posix.split(text, depth):
        found += _unwrapped(command, depth)
    return found


def _powershell_commands(text: str, depth: int) -> list[Command]:
    from plainbrain.guards import powershell

    found = []
    for command in powershell.split(text, depth):
        script = powershell.script_of(command)
        if script:
            found += [command, *_powershell_commands(script, deeper(depth))]
        else:
            found += powershell.spellings(command) or _unwrapped(command, depth)
    for command in found:
        command.any_case = True
    return found


def _unwrapped(command: Command, depth: int) -> list[Command]:
    """The command, and those that it runs."""
    command.words = _from_program(command.words)
    if not (command.words or command.reads or command.writes):
        return []
    script = _script(command)
    if script:
        return [command, *commands(script, deeper(depth))]
    if command.program.lower() in WINDOWS_SHELLS:
        return [command, *commands(_windows_script(command.words), deeper(depth), powershell=True)]
    found = [command]
    for words in _run_by(command):
        if words:
            inner = Command(words)
            inner.input = command.input
            found += _unwrapped(inner, deeper(depth))
    return found


def _from_program(words: list[str]) -> list[str]:
    """Drop the keywords and assignments that stand before the program."""
    at = 0
    while at < len(words):
        if words[at] == "function":
            at += 2
        elif words[at] in KEYWORDS or _is_assignment(words[at]):
            at += 1
        else:
            break
    return words[at:]


def _is_assignment(word: str) -> bool:
    return "=" in word and word.partition("=")[0].removesuffix("+").isidentifier()


def _script(command: Command) -> str:
    """The text that this command hands to a POSIX shell."""
    arguments = command.words[1:]
    if command.program == "eval":
        return " ".join(arguments)
    if command.program not in SHELLS:
        return ""
    script_follows = False
    for word in arguments:
        if word == "--command" or (word.startswith("-") and word[1:].isalpha() and "c" in word):
            script_follows = True
        elif script_follows and not word.startswith("-"):
            return word
    if script_follows or not all(word.startswith("-") for word in arguments):
        return ""
    return command.input


def _windows_script(words: list[str]) -> str:
    for at, word in enumerate(words):
        if word.lower() in ("-c", "-command", "/c", "//c", "/k"):
            return " ".join(words[at + 1 :])
    return " ".join(word for word in words[1:] if not word.startswith("-"))


def _run_by(command: Command) -> list[list[str]]:
    """The words of each command that stands among this one's arguments."""
    program = command.program
    arguments = command.words[1:]
    if program == "find":
        return _run_by_find(arguments)
    if program.startswith("python") and arguments[:1] == ["-m"]:
        return [arguments[1:]]
    if arguments and f"{program} {arguments[0]}" in WRAPPERS:
        return [_wrapped(f"{program} {arguments[0]}", arguments[1:])]
    if program in WRAPPERS:
        return [_wrapped(program, arguments)]
    return []


def _run_by_find(arguments: list[str]) -> list[list[str]]:
    found: list[list[str]] = []
    for word in arguments:
        if word in ("-exec", "-execdir", "-ok", ";", "+"):
            found.append([])
        elif found and (found[-1] or not word.startswith("-")):
            found[-1].append(word)
    return found


def _wrapped(wrapper: str, arguments: list[str]) -> list[str]:
    """The words of the command that follows the wrapper's own options."""
    takes_value = WRAPPERS[wrapper].split()
    at = 0
    while at < len(arguments) and arguments[at].startswith("-"):
        option = arguments[at]
        at += 1
        if wrapper == "command" and option in ("-v", "-V"):  # it only looks the program up
            return []
        if wrapper == "env" and option == "-S":
            return ["eval", *arguments[at:]]
        if wrapper == "sudo" and option[1:].isalpha():
            option = f"-{option[-1]}"  # in `-Eu web`, the last letter takes the value
        if option in takes_value:
            at += 1
    if wrapper == "timeout":
        return arguments[at + 1 :]  # the duration comes first
    if wrapper == "watch":
        return ["eval", *arguments[at:]]
    return arguments[at:]
