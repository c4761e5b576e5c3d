import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from evalkit.storage.cache import programs_folder
from kaldi_bridge import KaldiError
from kaldi_bridge.ngram import train_ngram
from kaldi_bridge.runner import Runner


class Arpa:
    """A back-off model, read by the format's definition."""

    def __init__(self, path):
        self.logs, self.backoffs, order = {}, {}, 0
        for line in path.read_text(encoding="utf-8").splitlines():
            if line.endswith("-grams:"):
                order = int(line[1])
            elif order and len(fields := line.split()) > order:
                ngram = tuple(fields[1 : order + 1])
                self.logs[ngram] = float(fields[0])
                self.backoffs[ngram] = float(fields[order + 1]) if len(fields) > order + 1 else 0
        self.words = {ngram[0] for ngram in self.logs if len(ngram) == 1} - {"<s>"}

    def probability(self, *ngram):
        if ngram in self.logs:
            return 10 ** self.logs[ngram]
        return 10 ** self.backoffs.get(ngram[:-1], 0) * self.probability(*ngram[1:])

    def totals(self):
        histories = {ngram[:-1] for ngram in self.logs}
        return [sum(self.probability(*history, word) for word in self.words) for history in histories]


def train(folder, sentences, **options):
    train_ngram(iter(sentences), folder / "it's a, model.arpa", programs_folder(), **options)
    return Arpa(folder / "it's a, model.arpa")


SENTENCES = st.lists(st.sampled_from(["a", "b", "né", "$(x)", "#1"]), min_size=1, max_size=5).map(" ".join)


@settings(max_examples=20)
@given(st.lists(SENTENCES, min_size=1, max_size=12), st.integers(1, 4))
@example(["a"], 3)
@example(["yes", "no", " "] * 9, 3)
def test_any_text_gives_a_normalised_model_that_kaldi_takes(kaldi, tmp_path_factory, sentences, order):
    folder = tmp_path_factory.mktemp("ngram")
    model = train(folder, sentences, order=order)
    assert model.words == {*" ".join(sentences).split(), "</s>"}
    assert model.totals() == pytest.approx([1] * len(model.totals()), abs=1e-3)
    (arpa,) = folder.iterdir()
    runner = Runner(kaldi, folder, "Compiling")
    assert runner.run("G", "arpa2fst --disambig-symbol=#0 - -", stdin=arpa.read_bytes())


def test_the_vocabulary_decides_the_words(tmp_path):
    model = train(tmp_path, ["a b", "a rare", "a b"], vocabulary=["a", "b", "unheard"], unknown="<UNK>")
    assert model.words == {"a", "b", "unheard", "<UNK>", "</s>"}
    after_a = [model.probability("<s>", "a", word) for word in ("b", "<UNK>", "unheard")]
    assert after_a[0] > after_a[1] > after_a[2] > 1e-3
    assert model.totals() == pytest.approx([1] * len(model.totals()), abs=1e-3)


def test_pruning_meets_its_target_and_keeps_every_word(tmp_path):
    sentences = [f"w{n % 7} w{n % 11} w{n * n % 13} w{n % 3}" for n in range(300)]
    whole, pruned = train(tmp_path, sentences), train(tmp_path, sentences, most_ngrams=100)
    assert len(pruned.logs) <= 105 < len(whole.logs)
    assert pruned.words == whole.words
    assert pruned.totals() == pytest.approx([1] * len(pruned.totals()), abs=1e-3)


@pytest.mark.parametrize(
    ("sentences", "options", "message"),
    [
        (["", " "], {}, "has no words"),
        (["<s> a </s>"], {}, "</s>, <s> as a word"),
        (["A B"], {"vocabulary": ["a", "b"]}, "letter case"),
        (["a"], {"order": 0}, "from 1 to 6"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing(tmp_path, sentences, options, message):
    with pytest.raises(KaldiError, match=message):
        train(tmp_path, sentences, **options)
    assert not list(tmp_path.iterdir())
