"""A dictionary for caches."""

from typing import TypeVar

Key = TypeVar("Key")
Item = TypeVar("Item")


class BoundedDict(dict[Key, Item]):
    """Forgets its older half when full. Look-ups stay as fast as a plain dictionary's."""

    def __init__(self, limit: int) -> None:
        super().__init__()
        self._limit = limit

    def remember(self, key: Key, item: Item) -> Item:
        if len(self) >= self._limit:
            for old in list(self)[: self._limit // 2]:
                self.pop(old, None)
        return self.setdefault(key, item)
