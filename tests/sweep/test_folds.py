import pytest

from evalkit.errors import EvalkitError
from evalkit.results.store import read_cells, read_run


def hypotheses(result):
    (cell,) = read_cells(result.out, read_run(result.out))
    return dict(zip(cell.utterances, cell.recognitions["whole_word"].hypotheses, strict=True)), cell


def test_cross_validation_hears_each_speaker_with_the_models_of_its_fold(run, brief):
    common = {"corpus": brief, "folds": 2, "limit": None, "recognizers": ["whole_word"]}
    whole, cell = hypotheses(run(split="cv", **common))
    (first, one), (second, other) = (hypotheses(run(split=number, **common)) for number in (1, 2))
    assert whole == first | second
    assert set(one.speakers).isdisjoint(other.speakers)
    assert (cell.test_set, len(cell.utterances)) == ("all", len(first) + len(second))


def test_speakers_are_chosen_by_pattern(run):
    result = run(limit=None)
    (cell,) = read_cells(result.out, read_run(result.out))
    result = run(limit=None, speakers=[f"{cell.speakers[0][:-1]}[{cell.speakers[0][-1]}]"])
    (chosen,) = read_cells(result.out, read_run(result.out))
    assert chosen.speakers == [name for name in cell.speakers if name == cell.speakers[0]]
    with pytest.raises(EvalkitError, match="matches nobody"):
        run(speakers=["nobody*"])


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"states": []}, "needs an alignment"),
        ({"recognizers": ["gmm"], "only": {"gnm": ["noisy"]}}, "gmm"),
        ({"recognizers": ["gmm"], "only": {"gmm": ["lsa"]}}, "noisy"),
        ({"sets": {"A": {"noise": ["white"]}}}, "noises"),
        ({"train_corpus": "demo", "split": "cv"}, "would pool two corpora"),
        ({"layout": "you_ma/table3"}, "you_ma/table"),
    ],
)
def test_mistakes_are_refused(run, settings, cause):
    with pytest.raises(EvalkitError, match=cause):
        run(**settings)
