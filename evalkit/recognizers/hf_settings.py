"""Which Hugging Face model to run, and how."""

import functools
import importlib.metadata
import importlib.util
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field

from evalkit.errors import EvalkitError
from evalkit.storage.digests import digest, folder_digest

_LIBRARIES = ("torch", "transformers")


@dataclass(frozen=True)
class HuggingFaceSettings:
    model: str
    """A name on the hub, such as `openai/whisper-tiny`, or a folder."""
    revision: str | None = None
    language: str = "en"
    """For multilingual Whisper, which would otherwise guess, and guess badly in noise."""
    spell_numbers: bool = True
    """Keep Whisper from writing digits, which references spell out."""
    beams: Annotated[int, Field(ge=1, le=32)] = 1
    device: str = "cpu"
    threads: Annotated[int, Field(ge=1)] = 1
    """For each worker."""

    @functools.cached_property
    def fingerprint(self) -> str:
        name, commit = self.source
        weights = folder_digest(Path(name)) if commit is None else (name, commit)
        versions = [importlib.metadata.version(library) for library in _LIBRARIES]
        return digest(
            "huggingface", weights, versions, self.language, self.spell_numbers, self.beams, self.device
        )

    @functools.cached_property
    def source(self) -> tuple[str, str | None]:
        """A folder, or a name on the hub with the commit that every worker is to load."""
        if not all(map(importlib.util.find_spec, _LIBRARIES)):
            raise EvalkitError("Hugging Face models need an extra. In evalkit's folder: pip install '.[hf]'")
        folder = Path(self.model).expanduser()
        if folder.is_dir():
            return str(folder.absolute()), None
        from huggingface_hub import hf_hub_download

        try:
            config = hf_hub_download(self.model, "config.json", revision=self.revision)
        except Exception as error:
            cause = str(error).strip().partition("\n")[0]
            raise EvalkitError(
                f"'{self.model}' is not a folder, and the hub does not give a model of that name: {cause}"
            ) from None
        return self.model, Path(config).parent.name
