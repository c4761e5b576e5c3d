"""Write the alignment of the clean test speech with its transcripts, to words and to HMM states."""

import itertools
from pathlib import Path

from evalkit.config.inputs import open_corpus
from evalkit.config.settings import Config
from evalkit.errors import EvalkitError
from evalkit.recognizers.protocol import transcript_of
from evalkit.results.folder import check_output, new_folder
from evalkit.storage.output import writing_to
from evalkit.sweep.ctm import file_stem, write_ctm
from evalkit.sweep.systems import plan_folds, prepare_folds

_PURPOSE = "alignments"


def write_alignments(config: Config) -> list[Path]:
    """A CTM of words and one of states, for each test set and recogniser."""
    if config.out:
        check_output(config.out, _PURPOSE, config.cache_folder)
    if config.split == "cv":
        raise EvalkitError("Alignment takes one fold at a time: split=1, split=2 and so on.")
    corpus = open_corpus(config)
    [fold] = plan_folds(config, corpus, [])
    if not fold.recognizers or not all(each.aligns for each in fold.recognizers):
        raise EvalkitError("Alignment needs recognizers=[gmm], or whole-word recognisers.")
    out, names = config.out or new_folder(Path.cwd() / "runs", _PURPOSE), []
    with writing_to(out, _PURPOSE) as folder:
        prepare_folds([fold])
        for recognizer, test_set in itertools.product(fold.recognizers, corpus.test_sets):
            aligned = dict(fold.align(recognizer, test_set))
            for index, level in enumerate(("words", "states")):
                transcripts = {name: transcript_of(each[index], timed=True) for name, each in aligned.items()}
                names.append(file_stem(test_set.name, recognizer.info.name, level))
                write_ctm(folder.stage, names[-1], test_set, transcripts)
        folder.publish()
    return [out / f"{name}.ctm" for name in names]
