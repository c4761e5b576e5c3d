import pytest

from evalkit.corpora.language import LanguageSettings, with_language
from evalkit.corpora.records import TrainingSet
from evalkit.errors import EvalkitError


def training(tmp_path, lines):
    (tmp_path / "lexicon").write_text(lines)
    return with_language(TrainingSet([]), LanguageSettings(name="own", lexicon=tmp_path / "lexicon"))


def test_probabilities_of_pronunciations_are_kept(tmp_path):
    found = training(tmp_path, "to 1.0 t u\nto 0.25 t a\nno 1 n o\n")
    assert found.lexicon == {"to": [("t", "u"), ("t", "a")], "no": [("n", "o")]}
    assert found.probabilities == {"to": [1, 0.25]}


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("to 0.5 t u\nno n o\n", "0.5 is no phone"),
        ("to 0.0 t u\n", "not above 0"),
        ("to 1 0.3 1.0 t\n", "no phone"),
    ],
)
def test_numbers_are_never_taken_for_phones(tmp_path, lines, message):
    with pytest.raises(EvalkitError, match=message):
        training(tmp_path, lines)
