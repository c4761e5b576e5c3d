"""Hub5'00: telephone calls from Switchboard and CallHome, segmented and scored by NIST's reference."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from evalkit.audio.source import AudioSource
from evalkit.corpora.listing import KALDI_OVERSHOOT, Listing
from evalkit.corpora.nist import StmSegment, read_stm
from evalkit.corpora.records import Hub5References, TestSet, Utterance

_COLLECTIONS = {"sw_": "SWBD", "en_": "CALLHM"}
CHANNELS = {"A": 0, "B": 1, "1": 0, "2": 1}
_PADDING = 0.1


def list_hub5(calls: Mapping[str, Path], stm: Path, glm: Path) -> Listing:
    """The scored segments of the STM, with Kaldi's ids and padding. `calls` is keyed by lower-case name."""
    listing = Listing(stm, overshoot=KALDI_OVERSHOOT)
    sides = defaultdict(list)
    for segment in read_stm(stm):
        sides[segment.recording.lower(), segment.channel.upper()].append(segment)
    present = set(listing.match(calls, (call for call, _ in sides)))
    places = {}
    for (call, side), segments in sides.items():
        if side not in CHANNELS:
            listing.problems.append(f"{stm.name}: channel '{side}' of {call} is not A or B.")
        elif call in present:
            for segment, start, end in _padded(segments):
                key = f"{call}-{side}_{int(segment.start * 100):06d}-{int(segment.end * 100):06d}"
                audio = AudioSource(calls[call], CHANNELS[side], start, end)
                listing.utterances.append(Utterance(key, f"{call}-{side}", segment.text, audio))
                places[key] = (segment.recording, segment.channel, start)
    listing.hub5 = Hub5References(stm, glm, places)
    return listing


def _padded(segments: Sequence[StmSegment]) -> Iterator[tuple[StmSegment, float, float]]:
    """Each scored segment of one side, widened by up to 0.1 s, and by at most half the gap to a neighbour."""
    ordered = sorted(segments, key=lambda segment: segment.start)
    gaps = (later.start - earlier.end for earlier, later in itertools.pairwise(ordered))
    pads = [_PADDING, *(min(max(gap / 2, 0.0), _PADDING) for gap in gaps), _PADDING]
    for number, segment in enumerate(ordered):
        if not segment.ignored:
            start, end = max(segment.start - pads[number], 0.0), segment.end + pads[number + 1]
            yield segment, round(start, 2), round(end, 2)


def split_by_collection(test_set: TestSet) -> list[TestSet]:
    """SWBD and CALLHM if the set is Hub5's. Any other set stays whole."""
    if test_set.hub5 is None:
        return [test_set]
    places = test_set.hub5.places
    parts = defaultdict(list)
    for utterance in test_set.utterances:
        parts[places[utterance.id][0][:3].lower()].append(utterance)
    if not parts.keys() <= _COLLECTIONS.keys():
        return [test_set]
    return [
        TestSet(name, part, hub5=replace(test_set.hub5, places={u.id: places[u.id] for u in part}))
        for prefix, name in _COLLECTIONS.items()
        if (part := parts[prefix])
    ]
