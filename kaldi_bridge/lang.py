"""Kaldi's lang directory: phones, topology, tree questions and the lexicon transducer."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from kaldi_bridge.errors import KaldiError, first_few
from kaldi_bridge.folders import remove
from kaldi_bridge.recording import ADDED
from kaldi_bridge.runner import Runner
from kaldi_bridge.settings import LangSettings
from kaldi_bridge.tables import read_symbols, write_lines

RESERVED_WORDS = frozenset({"<eps>", "<s>", "</s>", "#0"})
ENTRIES = "entries.int"
"""A line for each pronunciation: its cost, its word, its phones and any disambiguation symbol."""
_BOUNDARIES = {"": "nonword", "_B": "begin", "_E": "end", "_I": "internal", "_S": "singleton"}
_UNKNOWN_PHONE = "spn"

_Phone = tuple[str, str]
"""A phone and its place in the word."""
_Entry = tuple[str, tuple[_Phone, ...]]


@dataclass(frozen=True)
class Lexicon:
    """The words that a model can say, and its phones."""

    pronunciations: Mapping[str, Sequence[Sequence[str]]]
    """Each word's pronunciations, as phones."""
    silence_phone: str = "SIL"
    noise_words: Sequence[str] = ()
    """Words such as `[laughter]`. Their phones are modelled as silence is, unless real words use them."""
    unknown_word: str | None = None
    """A noise word that stands for all others. If it has no pronunciation, it gets a phone of its own."""
    probabilities: Mapping[str, Sequence[float]] = field(default_factory=dict, metadata=ADDED)
    """Of each word's pronunciations, in their order, as in `lexiconp.txt`. Other words' are all 1."""


def write_lang(runner: Runner, lexicon: Lexicon, settings: LangSettings) -> None:
    """Fill the runner's folder. Phones carry their place in the word, from which word times are read."""
    folder = runner.folder
    entries = _entries(lexicon)
    silence = (lexicon.silence_phone, "")
    fillers = {*lexicon.noise_words, lexicon.unknown_word}
    spoken = {phone for word, phones in entries if word not in fillers for phone, _ in phones} - {silence[0]}
    inventory = {silence, *(phone for _, phones in entries for phone in phones)}
    ordered = sorted(inventory, key=lambda phone: (phone != silence, phone[0] in spoken, phone))
    phones = {phone: number for number, phone in enumerate(ordered, 1)}
    words = ["<eps>", *sorted({word for word, _ in entries}), "#0", "<s>", "</s>"]
    marks = _disambiguation_marks(entries)
    disambiguators = range(len(phones) + 1, len(phones) + 3 + max(marks))

    symbols = ["<eps>", *map("".join, phones), *(f"#{n}" for n in range(len(disambiguators)))]
    for name, table in (("phones.txt", symbols), ("words.txt", words)):
        write_lines(folder / name, (f"{symbol} {number}" for number, symbol in enumerate(table)))
    write_lines(folder / "phones/disambig.int", disambiguators)
    write_lines(folder / "fillers.txt", sorted(word for word in fillers if word))
    if lexicon.unknown_word:
        write_lines(folder / "oov.txt", [lexicon.unknown_word])
    _write_phone_sets(folder, phones, spoken, settings)

    word_ids = {word: number for number, word in enumerate(words)}
    plain = [
        (word_ids[word], [phones[phone] for phone in spelling], _cost(lexicon, word, spelling))
        for word, spelling in entries
    ]
    marked = [
        (word, [*spelling, disambiguators[mark]] if mark else spelling, cost)
        for (word, spelling, cost), mark in zip(plain, marks, strict=True)
    ]
    probability = settings.silence_probability
    write_lines(folder / "L.txt", _lexicon_arcs(plain, [1], probability))
    runner.run("L", "fstcompile L.txt", "fstarcsort --sort_type=olabel - L.fst")
    write_lines(folder / ENTRIES, (" ".join(map(str, [cost, word, *way])) for word, way, cost in marked))
    write_decoding_lexicon(runner, ".", _lexicon_arcs(marked, [1, disambiguators[-1]], probability))


def write_decoding_lexicon(runner: Runner, lang: str, arcs: Iterable[str]) -> None:
    """Compile `L_disambig.fst` in the folder `lang`, with the loops that let a grammar back off."""
    folder = runner.folder
    words = {word: number for number, word in read_symbols(folder / lang / "words.txt").items()}
    write_lines(folder / "L.txt", arcs)
    write_lines(folder / "phone.loop", (folder / lang / "phones/disambig.int").read_text().split()[:1])
    write_lines(folder / "word.loop", [words["#0"]])
    runner.run(
        "L_disambig",
        "fstcompile L.txt",
        "fstaddselfloops phone.loop word.loop",
        f"fstarcsort --sort_type=olabel - {lang}/L_disambig.fst",
    )
    remove(folder, "L.txt", "*.loop")


def word_numbers(lang: Path) -> dict[str, int]:
    """The words that can be spoken."""
    symbols = read_symbols(lang / "words.txt")
    return {word: number for number, word in symbols.items() if word not in RESERVED_WORDS}


def silence_phones(folder: Path) -> str:
    """The silence and noise phones of a lang or graph directory, as Kaldi's programs take them."""
    return ":".join(str(int(phone)) for phone in (folder / "phones/silence.csl").read_text().split(":"))


def encode_transcripts(
    lang: Path, transcripts: Mapping[str, Sequence[str]], map_unknown: bool
) -> dict[str, list[int]]:
    numbers = word_numbers(lang)
    missing = {word: name for name, words in transcripts.items() for word in words if word not in numbers}
    unknown = 0
    if missing:
        examples = first_few(f"'{word}' (in {name})" for word, name in missing.items())
        problem = f"The lexicon lacks {len(missing)} of the transcripts' words: {examples}."
        if not (map_unknown and (lang / "oov.txt").exists()):
            raise KaldiError(
                f"{problem} Add them, or give the lexicon an unknown word and set map_unknown_words."
            )
        unknown = numbers[(lang / "oov.txt").read_text(encoding="utf-8").strip()]
    return {name: [numbers.get(word, unknown) for word in words] for name, words in transcripts.items()}


def _entries(lexicon: Lexicon) -> list[_Entry]:
    pronunciations = dict(lexicon.pronunciations)
    if not pronunciations:
        raise KaldiError("The lexicon is empty.")
    if lexicon.unknown_word:
        pronunciations.setdefault(lexicon.unknown_word, [[_UNKNOWN_PHONE]])
    entries = set()
    for word in {*pronunciations, *lexicon.noise_words}:
        variants = pronunciations.get(word)
        if word in RESERVED_WORDS or word.split() != [word]:
            raise KaldiError(f"{word!r} cannot be a word of the lexicon: it is reserved, or holds a space.")
        if not variants or not all(variants) or any(isinstance(phones, str) for phones in variants):
            raise KaldiError(f"'{word}' needs a list of pronunciations, each a list of one or more phones.")
        for phones in variants:
            if any(phone.split() != [phone] for phone in phones):
                raise KaldiError(f"A phone of '{word}' is empty or holds a space: {list(phones)}.")
            places = ["_S"] if len(phones) == 1 else ["_B", *["_I"] * (len(phones) - 2), "_E"]
            entries.add((word, tuple(zip(phones, places, strict=True))))
    return sorted(entries)


def _cost(lexicon: Lexicon, word: str, spelling: Sequence[_Phone]) -> float:
    if word not in lexicon.probabilities:
        return 0.0
    variants = [list(phones) for phones in lexicon.pronunciations[word]]
    chances = lexicon.probabilities[word]
    if len(chances) != len(variants) or not all(0 < chance <= 1 for chance in chances):
        raise KaldiError(f"'{word}' needs a probability above 0 and at most 1 for each pronunciation.")
    return -math.log(chances[variants.index([phone for phone, _ in spelling])])


def _disambiguation_marks(entries: Sequence[_Entry]) -> list[int]:
    """1, 2, ... for homophones, else 0. With word ends marked, no pronunciation is another's prefix."""
    totals = Counter(phones for _, phones in entries)
    seen: Counter[tuple[_Phone, ...]] = Counter()
    marks = []
    for _, phones in entries:
        seen[phones] += 1
        marks.append(seen[phones] if totals[phones] > 1 else 0)
    return marks


def _lexicon_arcs(
    entries: Iterable[tuple[int, list[int], float]], silence: list[int], probability: float
) -> Iterator[str]:
    loop, pause, fresh = 1, 2, 4
    exits = [(loop, -math.log1p(-probability))]
    if probability:
        exits.append((pause, -math.log(probability)))
    yield from (f"0 {state} 0 0 {cost}" for state, cost in exits)
    if probability:
        route = [pause, *[pause + 1] * (len(silence) - 1), loop]
        yield from (f"{route[i]} {route[i + 1]} {phone} 0" for i, phone in enumerate(silence))
    for word, phones, own_cost in entries:
        source, label = loop, word
        for phone in phones[:-1]:
            yield f"{source} {fresh} {phone} {label}"
            source, label, fresh = fresh, 0, fresh + 1
        yield from (f"{source} {state} {phones[-1]} {label} {cost + own_cost}" for state, cost in exits)
    yield f"{loop}"


def _write_phone_sets(
    folder: Path, phones: Mapping[_Phone, int], spoken: set[str], settings: LangSettings
) -> None:
    def listed(chosen: Iterable[_Phone]) -> str:
        return " ".join(str(phones[phone]) for phone in chosen)

    speech = [phone for phone in phones if phone[0] in spoken]
    quiet = [phone for phone in phones if phone[0] not in spoken]
    if not speech:
        raise KaldiError("The lexicon holds only silence and noise words.")
    sets = [listed(p for p in phones if p[0] == base) for base in dict.fromkeys(base for base, _ in phones)]
    places = [listed(p for p in group if p[1] == place) for group in (speech, quiet) for place in _BOUNDARIES]
    files: dict[str, Iterable[object]] = {
        "sets.int": sets,
        "roots.int": (f"shared split {members}" for members in sets),
        "extra_questions.int": filter(None, [listed(quiet), *places]),
        "silence.csl": [listed(quiet).replace(" ", ":")],
        "optional_silence.csl": [1],
        "word_boundary.int": (f"{number} {_BOUNDARIES[place]}" for (_, place), number in phones.items()),
    }
    for name, lines in files.items():
        write_lines(folder / "phones" / name, lines)
    entries = [
        *_topology_entry(listed(speech), settings.states, ergodic=False),
        *_topology_entry(listed(quiet), settings.silence_states, ergodic=settings.silence_states > 3),
    ]
    write_lines(folder / "topo", ["<Topology>", *entries, "</Topology>"])


def _topology_entry(phones: str, states: int, ergodic: bool) -> Iterator[str]:
    yield f"<TopologyEntry> <ForPhones> {phones} </ForPhones>"
    for state in range(states):
        moves = {state: 0.75, state + 1: 0.25}
        if ergodic and state < states - 1:
            moves = dict.fromkeys(range(1, states) if state else range(states - 1), 1 / (states - 1))
        transitions = " ".join(f"<Transition> {target} {chance}" for target, chance in moves.items())
        yield f"<State> {state} <PdfClass> {state} {transitions} </State>"
    yield f"<State> {states} </State> </TopologyEntry>"
