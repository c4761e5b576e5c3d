"""Values that stay in memory while they are few, and otherwise wait in a file."""

import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

_MOST_BYTES_HELD = 32 * 2**20


class Lazy[T](Mapping[str, T]):
    """A mapping that makes a value each time that it is asked for."""

    def __init__(self, keys: Iterable[str], make: Callable[[str], T]) -> None:
        self._keys, self._make = dict.fromkeys(keys), make

    def __getitem__(self, key: str) -> T:
        self._keys[key]
        return self._make(key)

    def __contains__(self, key: object) -> bool:
        return key in self._keys

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)


def spooled[T](
    keys: Iterable[str], make: Callable[[str], T], size: Callable[[T], int], scratch: Path
) -> Lazy[T]:
    """Each value is made once, when first asked for. `size` gives its bytes."""
    held: dict[str, T] = {}
    files: dict[str, Path] = {}
    room = _MOST_BYTES_HELD

    def fetch(key: str) -> T:
        nonlocal room
        if key in held:
            return held[key]
        if key in files:
            with files[key].open("rb") as stored:
                return pickle.load(stored)
        value = make(key)
        if size(value) <= room:
            held[key], room = value, room - size(value)
        else:
            with tempfile.NamedTemporaryFile(dir=scratch, delete=False) as file:
                pickle.dump(value, file)
            files[key] = Path(file.name)
        return value

    return Lazy(keys, fetch)
