import itertools
import logging

from kaldi_bridge import progress


def test_long_work_reports_its_share_and_the_time_left(monkeypatch, caplog):
    clock = itertools.count(0, 20)
    monkeypatch.setattr(progress.time, "monotonic", lambda: next(clock))
    with caplog.at_level(logging.INFO):
        assert list(progress.reporting("Training", range(100), 100)) == list(range(100))
    assert caplog.messages[0] == "Training: 1% done, about 33 min left"
    assert 4 < len(caplog.messages) < 12


def test_a_watcher_hears_of_brief_work_too(monkeypatch):
    clock, heard = itertools.count(0, 2), []
    monkeypatch.setattr(progress.time, "monotonic", lambda: next(clock))
    monkeypatch.setattr(progress, "watchers", [lambda *report: heard.append(report)])
    list(progress.reporting("Checking", range(3), 4, earlier=1))
    assert heard == [("Checking", 0.5, 4), ("Checking", 0.75, 2)]
