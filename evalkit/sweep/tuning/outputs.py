"""What a search leaves: its trials, a figure of them, and the tuned enhancer as a config."""

import yaml

from evalkit.enhancers.seen_in_training import speaker_name
from evalkit.mixing.conditions import CLEAN
from evalkit.report.charts import Chart, Panel, Series
from evalkit.report.output import Output
from evalkit.report.sheets import write_sheet
from evalkit.report.table import Heading
from evalkit.report.wording import count, mark_notes, marks_of
from evalkit.storage.files import write_text
from evalkit.storage.output import OutputFolder
from evalkit.sweep.tuning.search import Search
from evalkit.sweep.tuning.space import with_point

TUNED = "tuned.yaml"
_MOST_PANELS = 12


def objective_name(search: Search) -> str:
    return "WER (%)" if search.plan.config.tune.objective == "wer" else "Distortion ratio"


def stage_outputs(search: Search, folder: OutputFolder) -> None:
    config, info = search.plan.config, search.plan.enhancers[0].info
    objective = config.tune.objective
    rows = [{"trial": 0, objective: search.start}]
    rows += [
        {"trial": number, **trial.point, objective: trial.value, "error": trial.error}  # type: ignore[dict-item]
        for number, trial in enumerate(search.trials, 1)
    ]
    output, columns = Output(folder, config.cache_folder), ["trial", *search.space.axes, objective, "error"]
    write_sheet(
        output.path("trials.csv"),
        columns,
        [{column: [row.get(column) for row in rows] for column in columns}],
    )
    output.figure(_chart(search))
    # Tables mark a system wherever it meets a noise that it was fitted to.
    noises = {mixed.condition.noise for mixed in search.plan.grid} - {CLEAN}
    tuned = with_point(config.enhancers[0], search.best.point)
    tuned |= {"label": f"{info.label} (tuned)", "heard_noises": sorted({*info.heard_noises, *noises})}
    corpus = search.plan.corpus
    speakers = {speaker_name(corpus.name, u.speaker) for each in corpus.test_sets for u in each.utterances}
    tuned["heard_speakers"] = sorted({*search.plan.enhancers[0].heard_speakers, *speakers})
    write_text(folder.stage / TUNED, yaml.safe_dump(tuned, sort_keys=False, allow_unicode=True))


def _chart(search: Search) -> Chart:
    plan, info = search.plan, search.plan.enhancers[0].info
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
    label = info.label + marks_of(info)
    grid = [mixed for mixed in plan.grid if mixed.condition.noisy] or plan.grid
    speakers = len({each.speaker for each in grid[0].utterances})
    context = [
        plan.corpus.title,
        count(speakers, "development speaker"),
        ", ".join(str(mixed.condition) for mixed in grid[:6]) + (", …" if len(grid) > 6 else ""),
        *(f"recogniser: {each.info.label}" for each in plan.folds[0].recognizers),
    ]
    heading = Heading(f"Trials of {label}", "trials", "; ".join(context), notes=mark_notes([label]))
    return Chart(heading, "trials", "", {1: "A trial", -1: "The enhancer as given"}, panels)
