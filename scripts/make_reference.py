"""Write docs/reference.md from the docstrings of the public Python names."""

import annotationlib
import ast
import functools
import inspect
import itertools
import pkgutil
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
PUBLIC = {
    "Sweeps": [
        "evalkit:run",
        "evalkit:add",
        "evalkit:load",
        "evalkit.report.results:RunResults",
        "evalkit.results.why.explanation:Explanation",
        "evalkit:EvalkitError",
    ],
    "One signal": [
        "evalkit:mix",
        "evalkit.mixing.mixture:transmit",
        "evalkit.mixing.mixture:Mixture",
        "evalkit.mixing.generated:generate_noise",
        "evalkit.mixing.generated:generate_room",
        "evalkit:enhance",
        "evalkit.testing:check_enhancer",
        "evalkit:mfcc",
        "evalkit.features.front_ends:FrontEnd",
    ],
    "Measures and scoring": [
        "evalkit:score",
        "evalkit.measures.word_errors:ErrorCounts",
        "evalkit.measures.signal_quality:measure",
        "evalkit.measures.distortion:cepstral_distortion",
        "evalkit.measures.distortion:clean_cepstra",
        "evalkit.measures.sums:DistortionSums",
    ],
    "The Kaldi bridge": [
        "kaldi_bridge:find_kaldi",
        "kaldi_bridge.data:Utterance",
        "kaldi_bridge.lang:Lexicon",
        "kaldi_bridge.gmm_training:train_gmm",
        "kaldi_bridge.network_training:train_dnn",
        "kaldi_bridge.network_training:train_autoencoder",
        "kaldi_bridge.smbr_training:train_smbr",
        "kaldi_bridge.graph:build_graph",
        "kaldi_bridge.rescoring:build_rescorer",
        "kaldi_bridge.guessing:guess_pronunciations",
        "kaldi_bridge.decoding:adapt",
        "kaldi_bridge.decoding:decode",
        "kaldi_bridge.alignment:align",
        "kaldi_bridge.experiment:load_experiment",
        "kaldi_bridge.decoder:Decoder",
    ],
}
_SHOWN_OF = {
    "Results": {
        "wer",
        "distortion",
        "measures",
        "utterances",
        "comparisons",
        "prediction",
        "state_statistics",
        "summary",
        "explain",
        "explanations",
        "changes",
    }
    | {"run", "out"},
    "Explanation": {"errors", "speakers", "lengths", "positions", "utterances", "examples"}
    | {"words", "causes", "coefficients", "finding", "shares"},
}
"""For a class whose other members serve evalkit itself."""
_HEAD = """# Python reference

`scripts/make_reference.py` writes this page from the docstrings.
[Using evalkit from Python](python.md) has examples."""


def reference() -> str:
    blocks = [_HEAD]
    for title, names in PUBLIC.items():
        blocks += [f"## {title}", *(block for name in names for block in _entry(name))]
    return "\n\n".join(blocks) + "\n"


def _entry(name: str) -> Iterator[str]:
    thing = pkgutil.resolve_name(name)
    yield f"### `{name.replace(':', '.')}`"
    if inspect.isclass(thing):
        yield from _paragraphs(thing.__doc__)
        rows = [f"| `{member}` | {_one_line(text)} |" for member, text in _members(thing)]
        yield from ["\n".join(["| Member | Is |", "|---|---|", *rows])] if rows else []
    else:
        signature = inspect.signature(thing, annotation_format=annotationlib.Format.STRING)
        arguments = signature.format(max_width=100, quote_annotation_strings=False)
        yield f"```python\n{thing.__name__}{arguments}\n```"
        yield from _paragraphs(thing.__doc__)


def _paragraphs(docstring: str | None) -> Iterator[str]:
    """NumPy's sections become lists."""
    for paragraph in inspect.cleandoc(docstring or "").split("\n\n"):
        if section := re.fullmatch(r"(\w+)\n-+\n(.*)", paragraph, re.DOTALL):
            items = (
                re.sub(r"^([\w*, ]+?)(\n +| : )", r"`\1`: ", each)
                for each in re.split(r"\n(?=\S)", section[2])
            )
            yield f"**{section[1]}**\n\n" + "\n".join(f"- {' '.join(each.split())}" for each in items)
        else:
            yield f"```pycon\n{paragraph}\n```" if paragraph.startswith(">>>") else paragraph


def _members(owner: type) -> Iterator[tuple[str, str]]:
    """Fields are documented by the string after them, which only the source holds."""
    for base in (
        each for each in reversed(owner.__mro__) if each.__module__.startswith(("evalkit", "kaldi_"))
    ):
        definition: Any = ast.parse(textwrap.dedent(inspect.getsource(base))).body[0]
        for node, following in itertools.pairwise([*definition.body, None]):
            if isinstance(node, ast.AnnAssign):
                name, text = ast.unparse(node.target), f"`{ast.unparse(node.annotation)}`."
                text += f" {following.value.value}" if isinstance(following, ast.Expr) else ""
            elif isinstance(node, ast.FunctionDef):
                name, text = node.name, ast.get_docstring(node) or ""
                if not isinstance(vars(base)[name], property | functools.cached_property):
                    name += f"({', '.join(each.arg for each in node.args.args[1:])})"
            else:
                continue
            is_public = not name.startswith("_") or name.startswith("__call__")
            if (
                text
                and is_public
                and (bare := name.partition("(")[0]) in _SHOWN_OF.get(base.__name__, {bare})
            ):
                yield name, text


def _one_line(text: str) -> str:
    return " ".join(text.split()).replace("|", r"\|")


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
