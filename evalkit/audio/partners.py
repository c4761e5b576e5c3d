"""Find which file another one is a version of, under the usual changes of name."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable
from pathlib import PurePath

_ROLE = re.compile(
    r"(?<![a-z])(noisy|mix(ture|ed)?|clean|ref(erence)?|target|anechoic|"
    r"enh(anced)?|denoised|processed|est(imated?)?|out(put)?)(?![a-z])"
)
_WORD = re.compile(r"(?:(?<=_)-(?=\d)|−)?[^\W_]+")
"""With the sign of an SNR."""
_DNS_NUMBER = re.compile(r"fileid_(\d+)")


class Partners[T: Hashable]:
    """A name belongs to the longest known name that it holds as whole words. Folders break ties."""

    def __init__(self, known: Iterable[tuple[PurePath, T]]) -> None:
        self._by_words: dict[tuple[str, ...], list[tuple[PurePath, T]]] = defaultdict(list)
        for path, owner in known:
            self._by_words[words_of(path)].append((path, owner))
            if number := _DNS_NUMBER.search(path.stem):
                self._by_words["fileid", number[1]].append((path, owner))

    def of(self, path: PurePath) -> list[T]:
        """The owners of the closest names. More than one is an ambiguity."""
        words, folders = words_of(path), set(path.parent.parts)
        for length in range(len(words), 0, -1):
            found = [
                ((len(folders.intersection(other.parent.parts)), other.stem == path.stem), owner)
                for end in range(length, len(words) + 1)
                for other, owner in self._by_words.get(words[end - length : end], ())
            ]
            if found:
                best = max(rank for rank, _ in found)
                return list(dict.fromkeys(owner for rank, owner in found if rank == best))
        return []


def words_of(path: PurePath) -> tuple[str, ...]:
    """Without those that say which version it is. A file such as `u1/noisy.wav` goes by its folder."""
    words = (_WORD.findall(_ROLE.sub("_", name.casefold())) for name in (path.stem, path.parent.name))
    return tuple(next(filter(None, words), [path.stem.casefold()]))
