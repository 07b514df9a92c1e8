"""The one kind of record. It stands in for dataclasses, whose import would cost more than a hook's own work."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any, ClassVar, Self, dataclass_transform
else:

    def dataclass_transform(**options):
        return lambda cls: cls


_NO_DEFAULT = object()
_MUTABLE = (list, set, dict)


@dataclass_transform(kw_only_default=True)
class Record:
    """Fields are declared as annotations, and given by name unless the class says `kw_only=False`.

    A misspelt or missing field is a TypeError. Each record gets its own copy of a default list, set or dict.
    """

    _fields: ClassVar[tuple[str, ...]] = ()
    _known: ClassVar[frozenset[str]]
    _required: ClassVar[list[str]]
    _copied: ClassVar[list[str]]
    _kw_only: ClassVar[bool]

    def __init_subclass__(cls, kw_only: bool = True) -> None:
        cls._fields = tuple(dict.fromkeys((*cls._fields, *cls.__annotations__)))
        cls._known = frozenset(cls._fields)
        cls._kw_only = kw_only
        cls._required = []
        cls._copied = []
        for name in cls._fields:
            default = getattr(cls, name, _NO_DEFAULT)
            if default is _NO_DEFAULT:
                cls._required.append(name)
            elif type(default) in _MUTABLE:
                cls._copied.append(name)

    def __init__(self, *values: Any, **fields: Any) -> None:
        if values:
            if self._kw_only or len(values) > len(self._fields):
                raise TypeError(f"{type(self).__name__} was given too many values without a name")
            for place, value in enumerate(values):
                name = self._fields[place]
                if name in fields:
                    raise TypeError(f"{type(self).__name__} was given a field twice: {name}")
                fields[name] = value
        if not self._known.issuperset(fields):
            raise TypeError(f"{type(self).__name__} has no field: {', '.join(sorted(fields.keys() - self._known))}")
        for name in self._required:
            if name not in fields:
                raise TypeError(f"{type(self).__name__} lacks a field: {name}")
        for name in self._copied:
            if name not in fields:
                fields[name] = getattr(self, name).copy()
        self.__dict__ = fields

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Self:
        """The record in a JSON object of ours, which may have further keys such as its version."""
        return cls(**{name: value for name, value in stored.items() if name in cls._known})

    def as_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._fields}

    def replace(self, **changes: Any) -> Self:
        kept = {name: value for name, value in vars(self).items() if name in self._known}
        return type(self)(**{**kept, **changes})

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and other.as_dict() == self.as_dict()

    def __hash__(self) -> int:
        return hash(tuple(getattr(self, name) for name in self._fields))

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({fields})"
