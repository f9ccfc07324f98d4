"""A small cache that the threads of a worker share."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from threading import Lock
from typing import Any, TypeVar

Value = TypeVar("Value")


class Memo:
    """Keeps the latest results. A thread that wants one under way waits for it. Pickles empty."""

    def __init__(self, capacity: int) -> None:
        self.capacity, self._lock = capacity, Lock()
        self._entries: OrderedDict[Hashable, tuple[Lock, list[Any]]] = OrderedDict()

    def get(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        with self._lock:
            computing, box = self._entries.setdefault(key, (Lock(), []))
            self._entries.move_to_end(key)
            if len(self._entries) > self.capacity:
                self._entries.popitem(last=False)
        with computing:
            if not box:
                box.append(compute())
        return box[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return Memo, (self.capacity,)
