"""Importing our own modules with less work than Python's general way, for programs that live only a moment."""

from __future__ import annotations

import marshal
import os
import sys

# What importlib offers under these names. Importing it would cost a hook more than is saved.
from _frozen_importlib import ModuleSpec
from _frozen_importlib_external import MAGIC_NUMBER, SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import CodeType


class _QuickLoader(SourceFileLoader):
    """Takes the cached bytecode if it was made from the source as it stands. Anything else is left to Python."""

    def get_code(self, fullname: str) -> CodeType | None:
        folder, _, file = self.path.rpartition(os.sep)
        try:
            source = os.stat(self.path)
            with open(f"{folder}/__pycache__/{file[:-3]}.{sys.implementation.cache_tag}.pyc", "rb", 0) as cached:
                data = cached.read()
        except OSError:
            return super().get_code(fullname)
        # The header of PEP 552: no flags, then the source's time and size.
        stamp = (int(source.st_mtime) & 0xFFFFFFFF) << 32 | source.st_size << 64
        if data[:16] != MAGIC_NUMBER + stamp.to_bytes(12, "little"):
            return super().get_code(fullname)
        code: CodeType = marshal.loads(data[16:])
        return code


class _OwnModules:
    """Finds a module of ours with one look at the disk."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if not path or not name.startswith("plainbrain."):
            return None
        stem = path[0] + os.sep + name.rpartition(".")[2]
        file = f"{stem}.py"
        is_package = not os.access(file, os.F_OK)
        if is_package:
            file = f"{stem}{os.sep}__init__.py"
            if not os.access(file, os.F_OK):  # as in a zipped install
                return None
        spec = ModuleSpec(name, _QuickLoader(name, file), origin=file)
        spec.has_location = True
        spec.cached = ""  # the loader finds the bytecode by itself
        if is_package:
            spec.submodule_search_locations = [stem]
        return spec


def install() -> None:
    sys.meta_path.insert(0, _OwnModules())
