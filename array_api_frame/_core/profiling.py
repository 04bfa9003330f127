"""Records what the devices do."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple


class Event(NamedTuple):
    kind: Literal["kernel", "routine", "compile", "transfer"]
    device: str
    name: str
    source: str = ""


class Profile:
    """What ran inside a `with xp.profile()` block, on any thread."""

    def __init__(self) -> None:
        self.events: Counter[Event] = Counter()

    def _count(self, *kinds: str) -> int:
        return sum(count for event, count in self.events.items() if event.kind in kinds)

    @property
    def kernels(self) -> int:
        """Launches of generated kernels, and calls of vendor routines on large arrays."""
        return self._count("kernel", "routine")

    @property
    def compiles(self) -> int:
        """Kernels that were in neither the memory cache nor the disk cache."""
        return self._count("compile")

    @property
    def transfers(self) -> int:
        """Copies between the host and a GPU."""
        return self._count("transfer")

    @property
    def sources(self) -> list[str]:
        """The source of each distinct kernel that ran."""
        return [event.source for event in self.events if event.kind == "kernel"]

    def __str__(self) -> str:
        rows = [f"{'count':>7}  {'kind':9}{'device':8}name"]
        rows += [f"{n:>7}  {e.kind:9}{e.device:8}{e.name}" for e, n in self.events.items()]
        total = f"{self.kernels} kernels, {self.compiles} compiles, {self.transfers} transfers"
        return "\n".join([*rows, total])


active: list[Profile] = []


def report(event: Event) -> None:
    for each in active:
        each.events[event] += 1


@contextmanager
def profile() -> Iterator[Profile]:
    """Count the kernels, compiles and transfers of a block.

    Work is counted when it runs, so read the results, or call `block_until_ready`, inside it.
    """
    recording = Profile()
    active.append(recording)
    try:
        yield recording
    finally:
        active.remove(recording)
