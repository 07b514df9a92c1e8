"""A stand-in for dataclasses on the hook's path, where importing them would cost more than the hook's own work."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Self, dataclass_transform
else:

    def dataclass_transform(**options):
        return lambda cls: cls


@dataclass_transform(kw_only_default=True)
class Record:
    """Keyword-only fields, declared as annotations. Defaults are shared, so they must be immutable."""

    def __init_subclass__(cls) -> None:
        cls._fields = (*getattr(cls, "_fields", ()), *cls.__annotations__)  # type: ignore[attr-defined]

    def __init__(self, **fields: Any) -> None:
        vars(self).update(fields)

    def as_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._fields}  # type: ignore[attr-defined]

    def replace(self, **changes: Any) -> Self:
        return type(self)(**{**vars(self), **changes})

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and other.as_dict() == self.as_dict()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"
