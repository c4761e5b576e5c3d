from evalkit.corpora.demo.reader import read_demo


def test_an_enhancer_is_marked_on_the_development_speakers_that_it_heard(run):
    speakers = sorted({f"demo/{each.speaker}" for each in read_demo().load_training().utterances})
    enhancers = ["noisy", {"name": "lsa", "label": "Tuned", "heard_speakers": speakers}]
    for split, is_marked in (("dev", True), ("test", False)):
        result = run(enhancers=enhancers, split=split, recognizers=[], report=True)
        assert list(result.distortion.heard_speakers) == [False, is_marked]
        table = (result.out / "tables/main.md").read_text()
        assert ("Tuned§" in table, "some of these speakers" in table) == (is_marked, is_marked)
