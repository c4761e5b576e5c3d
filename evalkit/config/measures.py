"""From the entries of `measures` to measures."""

import dataclasses

from evalkit.config.presets import Spec, as_mapping, as_typed, distinct, expand, label_of, parse_plugin, take
from evalkit.config.settings import Config
from evalkit.errors import EvalkitError, naming
from evalkit.measures.external import ExternalMeasure
from evalkit.measures.protocol import Measure, MeasureInfo
from evalkit.measures.signal_quality import CDR, MEASURES, built_in
from evalkit.storage.digests import content_digest


def resolve_measures(config: Config) -> list[Measure]:
    """The distortion ratio, which is always taken, and those that the config names. Users' code is loaded."""
    measures = [_resolve(spec, config) for spec in distinct([CDR, *config.measures])]
    if len({each.name for each in measures}) < len(measures):
        raise EvalkitError("Two measures have the same name. Give one a label, as in {name:NAME,label:Mine}.")
    return measures


def _resolve(spec: Spec, config: Config) -> Measure:
    settings = expand("measure", spec, config.config_dirs, lambda: {name: name for name in MEASURES})
    with naming(f"measure {as_typed(spec)}"):
        if settings.get("name") in MEASURES:
            if len(settings) > 1:
                raise EvalkitError("a built-in measure takes no parameters.")
            return built_in(settings["name"])
        settings = {"higher_is_better": None, **settings, "label": label_of(spec, settings.get("label"))}
        info, code = take(MeasureInfo, settings), parse_plugin(ExternalMeasure, settings)
        code.check()
    info = dataclasses.replace(info, code=content_digest(*code.profile.files))
    typed = as_mapping(spec)
    # Its columns are named without the keys that only say how to show it.
    name = typed.get("label") or as_typed({key: typed[key] for key in typed if key not in vars(info)})
    return Measure(str(name), info, code, fingerprint=code.fingerprint)
