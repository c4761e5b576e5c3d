"""Gather speech that comes with its noise into conditions."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from evalkit.audio.source import AudioSource
from evalkit.corpora.listing import Listing
from evalkit.corpora.records import LISTED_ID, ReadyMix, Utterance

UNNAMED = "unnamed"

type NoiseAndSnr = tuple[str, float | None]
type Mixed = tuple[Utterance, AudioSource | None]
"""A noisy utterance and its clean version."""


def add_mixes(listing: Listing, mixed: Mapping[NoiseAndSnr, list[Mixed]]) -> None:
    """Give the versions of one clean recording one id, so that the clean condition scores it once."""
    ids: dict[AudioSource, list[str]] = defaultdict(list)
    for utterance in listing.utterances:
        ids[utterance.audio].append(utterance.id)
    renamed = False
    for condition in sorted(mixed, key=lambda condition: (condition[0], -(condition[1] or 0))):
        utterances: list[Utterance] = []
        own_ids = {utterance.id for utterance, _ in mixed[condition]}
        for utterance, clean in sorted(mixed[condition], key=lambda pair: pair[0].id):
            if clean and utterance.id not in ids[clean]:
                if free := next((key for key in ids[clean] if key not in own_ids), None):
                    traits = (*utterance.traits, (LISTED_ID, utterance.id))
                    utterance, renamed = replace(utterance, id=free, traits=traits), True
                    own_ids.add(free)
                else:
                    ids[clean].append(utterance.id)
                    listing.utterances.append(replace(utterance, audio=clean))
            utterances.append(utterance)
        listing.ready_mixes.append(ReadyMix(*condition, utterances))
    texts = {utterance.id: utterance.text for utterance in listing.utterances}
    listing.problems += [
        f"'{utterance.id}' has one transcript in {mix.noise} and another in its clean version."
        for mix in listing.ready_mixes
        for utterance in mix.utterances
        if texts.get(utterance.id, utterance.text) != utterance.text
    ]
    if renamed:
        listing.notes.append("Rows that share a clean recording go by the id of the first of them.")
