"""Splitting a line of POSIX shell into its commands. Light."""

from __future__ import annotations

import re

from plainbrain.guards.command import Command, deeper

PLAIN = re.compile(r"[^\s'\"\\$`;&|()<>]+")
QUOTED = re.compile(r"[^\"\\$`]+")
REDIRECTIONS = ("<<<", "<<-", "&>>", "<<", ">>", "&>", ">&", "<&", ">|", "<>", "<", ">")  # the longest first
BRACKETS = {"(": 1, ")": -1}


def split(text: str, depth: int) -> list[Command]:
    """The commands as they are written. One in a substitution comes before the command that holds it."""
    scanner = _Scanner(text)
    scanner.scan(depth)
    return scanner.found


class _Scanner:
    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0
        self.found: list[Command] = []
        # The here-documents that start on the next line: the command, the end mark, and whether the text expands.
        self._documents: list[tuple[Command, str, bool]] = []

    def scan(self, depth: int, in_brackets: bool = False) -> None:
        """Read commands to the end of the text or, if `in_brackets`, to the bracket that ends a substitution."""
        command = Command()
        brackets = 0
        while self.at < len(self.text):
            letter = self.text[self.at]
            if letter != "\n" and letter.isspace():
                self.at += 1
            elif self._sees("\\\n"):
                self.at += 2
            elif letter == "#":
                self.at = self._find("\n", self.at)
            elif self._sees("<(", ">("):
                self.at += 2
                self.scan(deeper(depth), in_brackets=True)
            elif self._sees("<", ">", "&>"):
                self._redirect(command, depth)
            elif self._sees("((") and len(command.words) <= 1:
                self._arithmetic(depth)
            elif letter in ";&|()\n":
                self.at += 1
                self.found.append(command)
                command = Command()
                brackets += BRACKETS.get(letter, 0)
                if letter == "\n":
                    self._read_documents(depth)
                elif in_brackets and brackets < 0:
                    return
            else:
                self._argument(command, depth)
        self.found.append(command)

    def _sees(self, *marks: str) -> bool:
        return self.text.startswith(marks, self.at)

    def _find(self, mark: str, start: int) -> int:
        """Where the mark next stands, or else the end of the text."""
        found = self.text.find(mark, start)
        if found < 0:
            return len(self.text)
        return found

    def _argument(self, command: Command, depth: int) -> None:
        word = self._word(depth)
        if word.endswith("=") and self._sees("("):  # an array's items are not a command
            self.at = self._find(")", self.at) + 1
        is_descriptor = word.isdigit() and self._sees("<", ">")
        if not is_descriptor:
            command.words.append(word)

    def _arithmetic(self, depth: int) -> None:
        """Read from `((`. A `<<` there is no here-document, but the brackets may also be two subshells."""
        start = self.at + 1
        brackets = 0
        while self.at < len(self.text):
            brackets += BRACKETS.get(self.text[self.at], 0)
            self.at += 1
            if not brackets:
                break
        inner = self.text[start : self.at].removesuffix(")").replace("<<", " ")
        self.found += split(inner, deeper(depth))

    def _redirect(self, command: Command, depth: int) -> None:
        sign = next(sign for sign in REDIRECTIONS if self._sees(sign))
        self.at += len(sign)
        while self._sees(" ", "\t"):
            self.at += 1
        start = self.at
        word = self._word(depth)
        is_descriptor = sign.endswith("&") and (word.isdigit() or word == "-")
        if sign == "<<<":
            command.input = word
        elif sign.startswith("<<"):
            is_unquoted = self.text[start : self.at] == word
            self._documents.append((command, word, is_unquoted))
        elif not word or is_descriptor:
            return
        elif ">" in sign:
            command.writes.append(word)
        else:
            command.reads.append(word)

    def _read_documents(self, depth: int) -> None:
        for command, mark, expands in self._documents:
            command.input = self._lines_until(mark)
            if expands:  # the shell does run what the text substitutes
                inner = _Scanner(command.input)
                while inner.at < len(inner.text):
                    inner._quoted(deeper(depth))
                self.found += inner.found
        self._documents = []

    def _lines_until(self, mark: str) -> str:
        lines = []
        while self.at < len(self.text):
            end = self._find("\n", self.at)
            line = self.text[self.at : end]
            self.at = end + 1
            if line.lstrip("\t") == mark:
                break
            lines.append(line)
        return "\n".join(lines)

    def _word(self, depth: int) -> str:
        parts = []
        while self.at < len(self.text):
            letter = self.text[self.at]
            plain = PLAIN.match(self.text, self.at)
            if plain:
                parts.append(plain[0])
                self.at = plain.end()
            elif letter == "'":
                end = self._find("'", self.at + 1)
                parts.append(self.text[self.at + 1 : end])
                self.at = end + 1
            elif self._sees("$'"):
                self.at += 1
                parts.append(self._escaped_until("'"))
            elif letter == '"':
                self.at += 1
                parts.append(self._quoted(depth))
            elif letter == "\\":
                parts.append(self.text[self.at + 1 : self.at + 2].strip("\n"))
                self.at += 2
            elif letter in "$`":
                parts.append(self._substitution(depth))
            else:
                break
        return "".join(parts)

    def _quoted(self, depth: int) -> str:
        """Read up to and past the closing double quote."""
        parts = []
        while self.at < len(self.text) and self.text[self.at] != '"':
            plain = QUOTED.match(self.text, self.at)
            if plain:
                parts.append(plain[0])
                self.at = plain.end()
            elif self._sees("\\"):
                following = self.text[self.at + 1 : self.at + 2]
                if following not in '"\\$`\n':  # it escapes nothing else
                    parts.append("\\")
                parts.append(following.strip("\n"))
                self.at += 2
            else:
                parts.append(self._substitution(depth))
        self.at += 1
        return "".join(parts)

    def _escaped_until(self, mark: str) -> str:
        start = self.at + 1
        end = start
        while end < len(self.text) and self.text[end] != mark:
            if self.text[end] == "\\":
                end += 1
            end += 1
        self.at = end + 1
        return self.text[start:end].replace(f"\\{mark}", mark)

    def _substitution(self, depth: int) -> str:
        """Read from `$` or a backtick. What a command prints cannot be known, so a lone `$` stands for it."""
        if self._sees("`"):
            self.found += split(self._escaped_until("`"), deeper(depth))
            return "$"
        self.at += 1
        if self._sees("(("):
            self._arithmetic(depth)
        elif self._sees("("):
            self.at += 1
            self.scan(deeper(depth), in_brackets=True)
        return "$"
