"""The optional parts of evalkit, and how each is installed."""

from importlib.util import find_spec

from evalkit.errors import EvalkitError

EXTRAS = {
    "hf": ("ctranslate2", "faster_whisper", "torch", "transformers"),
    "pesq": ("pesq",),
    "dnsmos": ("onnx", "onnxruntime", "speechmos"),
    "rivals": ("onnx", "pyrnnoise"),
    "cluster": ("cryptography", "dask_jobqueue", "distributed"),
}
"""The modules that each one brings."""


def missing_modules(extra: str) -> list[str]:
    return [module for module in EXTRAS[extra] if not find_spec(module)]


def install_advice(extra: str) -> str:
    return f"In evalkit's folder: pip install '.[{extra}]'"


def require_extra(extra: str, subject: str, *modules: str) -> None:
    """`modules` are those that `subject` needs, if not all of the extra's."""
    if not all(map(find_spec, modules or EXTRAS[extra])):
        raise EvalkitError(f"{subject} needs an extra. {install_advice(extra)}")
