"""Which Hugging Face model to run, and how."""

import copy
import functools
import importlib.metadata
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from evalkit.errors import EvalkitError
from evalkit.extras import EXTRAS, require_extra
from evalkit.storage.digests import digest, folder_digest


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
    precision: Literal["float32", "float16", "bfloat16", "int8"] = "float32"
    device: str = "auto"
    threads: Annotated[int, Field(ge=1)] = 1
    """For each worker."""

    def on(self, device: str) -> HuggingFaceSettings:
        """With what has been found out about the model."""
        moved = copy.copy(self)
        vars(moved)["device"] = device
        return moved

    @property
    def fingerprint(self) -> str:
        choices = self.language, self.spell_numbers, self.beams, self.precision, self.device
        return digest("huggingface", self.weights, choices)

    @functools.cached_property
    def weights(self) -> str:
        """A digest of the model's files, and of the libraries that read them."""
        name, commit = self.source
        versions = [importlib.metadata.version(library) for library in EXTRAS["hf"]]
        return digest(folder_digest(Path(name)) if commit is None else (name, commit), versions)

    @property
    def source(self) -> tuple[str, str | None]:
        """A folder, or a name on the hub with the commit that every worker is to load."""
        folder, is_local = self._found
        return (str(folder), None) if is_local else (self.model, folder.name)

    @functools.cached_property
    def format(self) -> Literal["whisper", "ctranslate2", "ctc"]:
        config = json.loads((self._found[0] / "config.json").read_bytes())
        if config.get("model_type") == "whisper":
            return "whisper"
        return "ctranslate2" if "suppress_ids" in config else "ctc"

    def download(self) -> Path:
        """The folder, with all its files."""
        from huggingface_hub import snapshot_download

        name, commit = self.source
        return Path(snapshot_download(name, revision=commit) if commit else name)

    @functools.cached_property
    def _found(self) -> tuple[Path, bool]:
        """The folder of its config, and whether that is the user's own."""
        require_extra("hf", "A Hugging Face model")
        folder = Path(self.model).expanduser()
        if folder.is_dir():
            return folder.absolute(), True
        from huggingface_hub import hf_hub_download

        try:
            config = hf_hub_download(self.model, "config.json", revision=self.revision)
        except Exception as error:
            cause = str(error).strip().partition("\n")[0]
            raise EvalkitError(
                f"'{self.model}' is not a folder, and the hub does not give a model of that name: {cause}"
            ) from None
        return Path(config).parent, False
