"""From the entries of `measures` to measures."""

from dataclasses import dataclass, fields

from evalkit.config.presets import Spec, as_mapping, distinct, expand, label_of, parse_plugin, take
from evalkit.config.settings import Config
from evalkit.config.spelling import as_typed
from evalkit.errors import EvalkitError, naming
from evalkit.measures.external import ExternalMeasure
from evalkit.measures.protocol import Measure, MeasureInfo
from evalkit.measures.signal_quality import CDR, FAMILIES, MEASURES, built_in
from evalkit.storage.digests import content_digest


@dataclass(frozen=True)
class _Options:
    """The keys that a user's measure takes."""

    label: str
    unit: str = ""
    higher_is_better: bool | None = None
    worst: float | None = None
    needs_reference: bool = True


def resolve_measures(config: Config) -> list[Measure]:
    """The distortion ratio, which is always taken, and those that the config names. Users' code is loaded."""
    specs = (each for spec in config.measures for each in FAMILIES.get(as_typed(spec), [spec]))
    measures = [_resolve(spec, config) for spec in distinct([CDR, *specs])]
    for each in measures:
        if each.fingerprint != "" and each.name in MEASURES:
            raise EvalkitError(f"'{each.name}' is a built-in measure. Give yours another label.")
    if min(len({each.name for each in measures}), len({each.info.heading for each in measures})) < len(
        measures
    ):
        raise EvalkitError("Two measures have the same name. Give one a label, as in {name:NAME,label:Mine}.")
    return measures


def _resolve(spec: Spec, config: Config) -> Measure:
    settings = expand(
        "measure", spec, config.config_dirs, lambda: {name: name for name in (*MEASURES, *FAMILIES)}
    )
    with naming(f"measure {as_typed(spec)}"):
        if settings.get("name") in (*MEASURES, *FAMILIES):
            if len(settings) > 1:
                raise EvalkitError("a built-in measure takes no parameters.")
            return built_in(settings["name"])
        settings["label"] = label_of(spec, settings.get("label"))
        options, code = take(_Options, settings), parse_plugin(ExternalMeasure, settings)
        code.check()
    info = MeasureInfo(
        *(options.label, options.unit, options.higher_is_better, options.worst),
        code=content_digest(*code.profile.files),
        rates=(rate,) if (rate := code.rate_for(0)) else (),
    )
    return Measure(
        name_of(spec), info, code, fingerprint=code.fingerprint, needs_reference=options.needs_reference
    )


def name_of(spec: Spec) -> str:
    """Of its columns: its label, or else the entry without the keys that only say how to show it."""
    typed, shown = as_mapping(spec), {each.name for each in fields(_Options)}
    return str(typed.get("label") or as_typed({key: typed[key] for key in typed if key not in shown}))
