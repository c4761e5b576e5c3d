"""What a search leaves: its trials, a figure of them, and the tuned enhancer as a config."""

import yaml

from evalkit.enhancers.heard import speaker_name
from evalkit.report.charts import Chart, Panel, Series
from evalkit.report.output import Output
from evalkit.report.sheets import Sheet
from evalkit.report.table import Table, mark_notes
from evalkit.report.wording import ORACLE, condition_name, count
from evalkit.report.write import write_chart
from evalkit.results.records import CLEAN
from evalkit.storage.files import write_text
from evalkit.storage.output import OutputFolder
from evalkit.sweep.tuning.search import Search
from evalkit.sweep.tuning.space import with_point

TUNED = "tuned.yaml"
_MOST_PANELS = 12


def objective_name(search: Search) -> str:
    return "WER (%)" if search.plan.config.tune.objective == "wer" else "Distortion ratio"


def stage_outputs(search: Search, folder: OutputFolder) -> None:
    config, info = search.plan.config, search.plan.systems.rows[0].info
    objective = config.tune.objective
    rows = [{"trial": 0, objective: search.start}]
    rows += [
        {"trial": number, **trial.point, objective: trial.value, "error": trial.error}  # type: ignore[dict-item]
        for number, trial in enumerate(search.trials, 1)
    ]
    output = Output(folder)
    Sheet(["trial", *search.space.axes, objective, "error"], rows).to_csv(output.create("trials.csv"))
    write_chart(_chart(search), output, config.cache_folder / "figures")
    # Tables mark a system wherever it meets a noise that it was fitted to.
    noises = {scene.condition.noise for scene in search.plan.grid.scenes} - {CLEAN}
    tuned = with_point(config.enhancers[0], search.best.point)
    tuned |= {"label": f"{info.label} (tuned)", "heard_noises": sorted({*info.heard_noises, *noises})}
    corpus = search.plan.corpus
    speakers = {speaker_name(corpus.name, u.speaker) for each in corpus.test_sets for u in each.utterances}
    tuned["heard_speakers"] = sorted({*search.plan.systems.rows[0].system.options.heard_speakers, *speakers})
    write_text(folder.stage / TUNED, yaml.safe_dump(tuned, sort_keys=False, allow_unicode=True))


def _chart(search: Search) -> Chart:
    plan, info = search.plan, search.plan.systems.rows[0].info
    done = [(trial.point, trial.value) for trial in search.trials if trial.value is not None]
    panels = []
    for key in list(search.space.axes)[:_MOST_PANELS]:
        x = [point[key] for point, _ in done]
        names = [] if all(type(value) in (int, float) for value in x) else list(dict.fromkeys(x))
        x = [names.index(value) for value in x] if names else x
        series = [
            Series(1, x, [value for _, value in done]),
            Series(-1, [min(x), max(x)], [search.start] * 2),
        ]
        ticks = {float(index): str(name) for index, name in enumerate(names)}
        panels.append(Panel("", key, series, ticks, y_label=objective_name(search)))
    label = info.label + ORACLE * (info.noise_estimate == "oracle")
    scenes = [scene for scene in plan.grid.scenes if scene.condition.noise != CLEAN] or plan.grid.scenes
    speakers = len({each.speaker for each in scenes[0].utterances})
    context = [
        plan.corpus.title,
        count(speakers, "development speaker"),
        ", ".join(condition_name(scene.condition) for scene in scenes[:6]) + ", …" * (len(scenes) > 6),
        *(f"recogniser: {each.info.label}" for each in plan.systems.recognizers),
    ]
    heading = Table(f"Trials of {label}", [], [], mark_notes([label]), "; ".join(context), name="trials")
    return Chart(heading, "trials", "", {1: "A trial", -1: "The enhancer as given"}, panels)
