"""Three machines edit, forget and sync in a seeded random order. They must converge with nothing lost."""

import contextlib
import itertools
import random

import pytest

from helpers import note, write
from sync.machines import Lagging, Machine


class World:
    def __init__(self, machines, lagging, seed):
        self.machines, self.lagging, self.random = machines, lagging, random.Random(seed)
        self.words = (f"w{number}x" for number in itertools.count())
        self.kept = set()  # every word written, less those that a user went on to delete

    def word(self):
        self.kept.add(word := next(self.words))
        return word

    def notes(self, machine):
        return sorted(machine.dir.glob("note-*.md"))

    def edit(self, machine):
        path = machine.dir / f"note-{self.random.randrange(4)}.md"
        if path.exists():
            write(path, f"{path.read_text()}{self.word()}\n")
        else:
            note(machine.dir, path.stem, "A note", self.word())

    def forget(self, machine):
        with machine.open() as brain:
            if active := brain.memories(form="note"):
                brain.forget(self.random.choice(active).id, self.word())

    def delete(self, machine):
        if self.notes(machine):
            path = self.random.choice(self.notes(machine))
            self.kept = {word for word in self.kept if word not in path.read_text()}
            path.unlink()

    def change_index(self, machine):
        path = machine.dir / "INDEX.md"
        lines = path.read_text().splitlines()
        at = self.random.randrange(len(lines)) + 1
        if at < len(lines) and self.random.random() < 0.4:
            self.kept.discard(lines.pop(at)[2:])
        if self.random.random() < 0.8:
            lines.insert(at, f"- {self.word()}")
        write(path, "".join(f"{line}\n" for line in lines))

    def sync(self, machine):
        machine.sync(allow_deletions=self.random.random() < 0.5)

    def lag(self, machine):
        if self.lagging:
            self.lagging.frozen = None if self.lagging.frozen is not None else dict(self.lagging.items)


@pytest.mark.parametrize(("kind", "seed"), [("git", 0), *(("lagging", seed) for seed in range(4))])
def test_three_machines_converge_with_nothing_lost(kind, seed, tmp_path, origin):
    lagging = Lagging() if kind == "lagging" else None
    with lagging.serving() if lagging else contextlib.nullcontext():
        machines = [Machine(tmp_path / name, origin) for name in ("one", "two", "three")]
        world = World(machines, lagging, seed)
        for machine in machines:
            write(machine.dir / "INDEX.md", "# Index\n")
        steps = [world.edit, world.change_index, world.sync, world.forget, world.delete, world.lag]
        for step in world.random.choices(steps, [5, 5, 7, 1, 1, 2], k=70):
            step(world.random.choice(machines))
        if lagging:
            lagging.frozen = None
        for machine in machines * 2:
            machine.sync(allow_deletions=True)
        assert not any(report.pulled or report.pushed for report in map(Machine.sync, machines))
    files = machines[0].files()
    assert machines[1].files() == machines[2].files() == files
    assert {word for word in world.kept if word.encode() not in b"".join(files.values())} == set()
    assert len(lines := files["INDEX.md"].splitlines()) == len(set(lines))
    if lagging:
        assert len(lagging.items) == len({item.key for item in lagging.items.values()})
