import os
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from evalkit.audio.source import AudioSource
from evalkit.corpora.records import Utterance, split_by_speaker
from evalkit.errors import EvalkitError
from evalkit.execution.executors import LocalExecutor
from evalkit.storage.stored_work import StoredWork


@given(st.lists(st.sampled_from("abcdefg"), min_size=1, max_size=600), st.integers(1, 9))
def test_splitting_keeps_every_utterance_and_each_speaker_whole(speakers, at_least):
    utterances = [Utterance(str(n), who, "", AudioSource(Path())) for n, who in enumerate(speakers)]
    parts = split_by_speaker(utterances, at_least)
    assert sorted(each.id for part in parts for each in part) == sorted(each.id for each in utterances)
    assert sum(len({each.speaker for each in part}) for part in parts) == len(set(speakers))
    assert all(parts)
    assert len(parts) >= min(at_least, len(set(speakers)))


def test_a_damaged_cache_entry_is_made_again(tmp_path):
    store = StoredWork(tmp_path)
    assert store.fill({"a": "k1", "b": "k2"}, lambda names: dict.fromkeys(names, 1)) == {"a": 1, "b": 1}
    next(tmp_path.rglob("k2.z")).write_text('{"cut')
    assert store.fill({"a": "k1", "b": "k2"}, lambda names: dict.fromkeys(names, 2)) == {"a": 1, "b": 2}


def test_a_dying_worker_fails_only_its_own_task():
    with LocalExecutor().start(2) as workers:
        results = dict(workers.results(lambda n: os._exit(1) if n == 1 else n, ((n, n) for n in range(5))))
    assert isinstance(results.pop(1), EvalkitError)
    assert results == {n: n for n in (0, 2, 3, 4)}
