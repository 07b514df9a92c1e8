"""The commands that a line of POSIX shell would run, as far as that can be told without running it. Light."""

from __future__ import annotations

import re

from plainbrain.errors import BadInput

DEEPEST = 24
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
PLAIN = re.compile(r"[^\s'\"\\$`;&|()<>]+")
QUOTED = re.compile(r"[^\"\\$`]+")


class Command:
    """One program with its arguments, unquoted, and the files that are redirected to it and from it."""

    def __init__(self, words: list[str] | None = None) -> None:
        self.words = words or []
        self.reads: list[str] = []
        self.writes: list[str] = []
        self.input = ""  # a here-document or here-string
        self.any_case = False  # PowerShell finds a program whatever the case of its name
        self.is_cmdlet = False  # and is followed by the POSIX command that does the same

    @property
    def program(self) -> str:
        return self.words[0].rpartition("/")[2].removesuffix(".exe").removesuffix(".cmd") if self.words else ""


def commands(text: str, depth: int = 0, powershell: bool = False) -> list[Command]:
    """In the order that they stand in. A wrapper such as `sudo` is followed by the command that it runs."""
    if len(text) > LONGEST:
        raise BadInput(f"The command is too long to be read: it has over {LONGEST:,} characters.")
    if powershell:
        from plainbrain.guards.powershell import scan

        return scan(text, depth)
    scanner = _Scanner(text.replace("\r\n", "\n"))
    scanner.scan(depth)
    return [inner for command in scanner.found for inner in unwrapped(command, depth)]


def deeper(depth: int) -> int:
    if depth >= DEEPEST:
        raise BadInput("The command is nested too deeply to be read.")
    return depth + 1


class _Scanner:
    def __init__(self, text: str) -> None:
        self.text, self.at = text, 0
        self.found: list[Command] = []
        self._documents: list[tuple[Command, str, bool]] = []  # those that start on the next line

    def scan(self, depth: int, closed: bool = False) -> None:
        """Read commands to the end of the text or, if `closed`, to the bracket that ends a substitution."""
        text, command, brackets = self.text, Command(), 0
        while self.at < len(text):
            letter = text[self.at]
            if letter != "\n" and letter.isspace():
                self.at += 1
            elif text.startswith("\\\n", self.at):
                self.at += 2
            elif letter == "#":
                self.at = self._find("\n", self.at)
            elif text.startswith(("<(", ">("), self.at):
                self.at += 2
                self.scan(deeper(depth), closed=True)
            elif letter in "<>" or text.startswith("&>", self.at):
                self._redirect(command, depth)
            elif text.startswith("((", self.at) and not command.words[1:]:
                self._arithmetic(depth)
            elif letter in ";&|()\n":
                self.at += 1
                self.found.append(command)
                command = Command()
                brackets += (letter == "(") - (letter == ")")
                if letter == "\n":
                    self._read_documents(depth)
                elif closed and brackets < 0:
                    return
            else:
                word = self._word(depth)
                if word.endswith("=") and text.startswith("(", self.at):  # an array's items are not a command
                    self.at = self._find(")", self.at) + 1
                if not (word.isdigit() and text.startswith(("<", ">"), self.at)):
                    command.words.append(word)
        self.found.append(command)

    def _find(self, mark: str, start: int) -> int:
        found = self.text.find(mark, start)
        return len(self.text) if found < 0 else found

    def _arithmetic(self, depth: int) -> None:
        """At `((`. A shift there is no here-document; but the brackets may also be two subshells."""
        start, brackets = self.at, 0
        for self.at in range(start, len(self.text)):  # noqa: B020 - the position is what is being moved
            brackets += (self.text[self.at] == "(") - (self.text[self.at] == ")")
            if not brackets:
                break
        self.at += 1
        inner = _Scanner(self.text[start + 1 : self.at].removesuffix(")").replace("<<", " "))
        inner.scan(deeper(depth))
        self.found += inner.found

    def _redirect(self, command: Command, depth: int) -> None:
        signs = ("<<<", "<<-", "&>>", "<<", ">>", "&>", ">&", "<&", ">|", "<>", "<", ">")
        sign = next(sign for sign in signs if self.text.startswith(sign, self.at))
        self.at += len(sign)
        while self.text.startswith((" ", "\t"), self.at):
            self.at += 1
        start, word = self.at, self._word(depth)
        if sign == "<<<":
            command.input = word
        elif sign.startswith("<<"):
            self._documents.append((command, word, self.text[start : self.at] == word))
        elif word and not (sign.endswith("&") and (word.isdigit() or word == "-")):
            (command.writes if ">" in sign else command.reads).append(word)

    def _read_documents(self, depth: int) -> None:
        documents, self._documents = self._documents, []
        for command, mark, expands in documents:
            lines = []
            while self.at < len(self.text):
                end = self._find("\n", self.at)
                line, self.at = self.text[self.at : end], end + 1
                if line.lstrip("\t") == mark:
                    break
                lines.append(line)
            command.input = "\n".join(lines)
            if expands:  # with an unquoted mark, the shell does run what the text substitutes
                inner = _Scanner(command.input)
                while inner.at < len(inner.text):
                    inner._quoted(deeper(depth))
                self.found += inner.found

    def _word(self, depth: int) -> str:
        text, parts = self.text, []
        while self.at < len(text):
            letter = text[self.at]
            if plain := PLAIN.match(text, self.at):
                parts.append(plain[0])
                self.at = plain.end()
            elif letter == "'":
                end = self._find("'", self.at + 1)
                parts.append(text[self.at + 1 : end])
                self.at = end + 1
            elif text.startswith("$'", self.at):
                self.at += 1
                parts.append(self._escaped_until("'"))
            elif letter == '"':
                self.at += 1
                parts.append(self._quoted(depth))
            elif letter == "\\":
                parts.append(text[self.at + 1 : self.at + 2].strip("\n"))
                self.at += 2
            elif letter in "$`":
                parts.append(self._substitution(depth))
            else:
                break
        return "".join(parts)

    def _quoted(self, depth: int) -> str:
        text, parts = self.text, []
        while self.at < len(text) and text[self.at] != '"':
            if plain := QUOTED.match(text, self.at):
                parts.append(plain[0])
                self.at = plain.end()
            elif text[self.at] == "\\":
                following = text[self.at + 1 : self.at + 2]
                parts.append(following.strip("\n") if following in '"\\$`\n' else f"\\{following}")
                self.at += 2
            else:
                parts.append(self._substitution(depth))
        self.at += 1
        return "".join(parts)

    def _escaped_until(self, mark: str) -> str:
        start = end = self.at + 1
        while end < len(self.text) and self.text[end] != mark:
            end += 2 if self.text[end] == "\\" else 1
        self.at = end + 1
        return self.text[start:end].replace(f"\\{mark}", mark)

    def _substitution(self, depth: int) -> str:
        """At `$` or a backtick. What a command prints cannot be known, so a lone `$` stands for it."""
        if self.text[self.at] == "`":
            inner = _Scanner(self._escaped_until("`"))
            inner.scan(deeper(depth))
            self.found += inner.found
            return "$"
        self.at += 1
        if self.text.startswith("((", self.at):
            self._arithmetic(depth)
        elif self.text.startswith("(", self.at):
            self.at += 1
            self.scan(deeper(depth), closed=True)
        return "$"


def unwrapped(command: Command, depth: int) -> list[Command]:
    words, at = command.words, 0
    while at < len(words) and (words[at] in KEYWORDS or _is_assignment(words[at]) or words[at] == "function"):
        at += 2 if words[at] == "function" else 1
    command.words = words = words[at:]
    found, program = [command] if words or command.reads or command.writes else [], command.program
    if script := _script(command):
        return found + commands(script, deeper(depth))
    if program.lower() in WINDOWS_SHELLS:
        return found + commands(_windows_script(words), deeper(depth), powershell=True)
    inner: list[list[str]] = []
    if program == "find":
        for word in words:
            if word in ("-exec", "-execdir", "-ok", ";", "+"):
                inner.append([])
            elif inner and (inner[-1] or not word.startswith("-")):
                inner[-1].append(word)
    elif program.startswith("python") and words[1:2] == ["-m"]:
        inner = [words[2:]]
    elif name := next((name for name in (" ".join([program, *words[1:2]]), program) if name in WRAPPERS), ""):
        inner = [_wrapped(name, words[len(name.split()) :])]
    for each in filter(None, inner):
        run = Command(each)
        run.input = command.input
        found += unwrapped(run, deeper(depth))
    return found


def _is_assignment(word: str) -> bool:
    return "=" in word and word.partition("=")[0].removesuffix("+").isidentifier()


def _script(command: Command) -> str:
    """The text that this command hands to a shell."""
    arguments = command.words[1:]
    if command.program == "eval":
        return " ".join(arguments)
    if command.program not in SHELLS:
        return ""
    for at, word in enumerate(arguments):
        if word == "--command" or (word[:1] == "-" and word[1:].isalpha() and "c" in word):
            return next((other for other in arguments[at + 1 :] if not other.startswith("-")), "")
    return command.input if all(word.startswith("-") for word in arguments) else ""


def _windows_script(words: list[str]) -> str:
    for at, word in enumerate(words):
        if word.lower() in ("-c", "-command", "/c", "//c", "/k"):
            return " ".join(words[at + 1 :])
    return " ".join(word for word in words[1:] if not word.startswith("-"))


def _wrapped(name: str, arguments: list[str]) -> list[str]:
    valued, at = WRAPPERS[name].split(), 0
    while at < len(arguments) and (option := arguments[at]).startswith("-"):
        if name == "command" and option in ("-v", "-V"):  # it only looks the program up
            return []
        if name == "env" and option == "-S":
            return ["eval", *arguments[at + 1 :]]
        last_of_several = name == "sudo" and option[1:].isalpha() and f"-{option[-1]}" in valued
        at += 2 if option in valued or last_of_several else 1
    rest = arguments[at + (name == "timeout") :]
    return ["eval", *rest] if name == "watch" else rest
