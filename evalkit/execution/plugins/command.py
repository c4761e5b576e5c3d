"""Run a user's program on one utterance, with no shell."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from evalkit.audio.io import read_audio, write_audio
from evalkit.audio.resample import resample
from evalkit.errors import EvalkitError, unknown_name
from evalkit.execution.endings import describe_ending, last_lines
from evalkit.execution.plugins.messages import Code, Profile, Reply, Request
from evalkit.storage.files import read_text

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_SHELL_OPERATORS = {"|", "||", "&&", ";", "<", ">", ">>", "2>", "2>&1"}


class Command:
    def __init__(self, code: Code, scratch: Path) -> None:
        self._code, self._scratch = code, scratch
        self._arguments = _split(code.command) if isinstance(code.command, str) else list(code.command or ())
        self._placeholders = {name for part in self._arguments for name in _PLACEHOLDER.findall(part)}
        for needed in ("input", "output") if code.product == "audio" else ("input",):
            if needed not in self._placeholders:
                raise EvalkitError(f"the command must have {{{needed}}} where the path of its {needed} goes.")
        for key in code.parameters:
            if key not in (settable := self._placeholders - {"input", "output", "noise", "rate"}):
                raise unknown_name("key, or {placeholder} in the command,", key, settable)
        self._arguments[0] = os.path.expanduser(self._arguments[0])  # noqa: PTH111 (Path would drop a "./")
        if not (program := shutil.which(self._arguments[0])):
            raise EvalkitError(f"the program '{self._arguments[0]}' is not on the PATH, or not executable.")
        self._program = program
        self.profile = Profile("noise" in self._placeholders, None)

    def source_files(self) -> tuple[Path, ...]:
        """The program, and the arguments that are files, such as a script."""
        return tuple(
            Path(part).absolute() for part in filter(os.path.isfile, [self._program, *self._arguments[1:]])
        )

    def __call__(self, request: Request) -> Reply:
        if self.profile.hears_noise and request.noise is None:
            raise EvalkitError("the command has {noise}, and the true noise needs noise_estimate=oracle.")
        signals = {"input": request.samples} | ({} if request.noise is None else {"noise": request.noise})
        # Resampling can overshoot full scale.
        scale = max(1.0, *(float(np.abs(signal).max(initial=0)) for signal in signals.values()))
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            paths = {name: Path(folder, f"{name}.wav") for name in signals}
            for name, signal in signals.items():
                bits = None if self._code.bits == 32 else self._code.bits
                write_audio(paths[name], signal / scale, request.rate, bits=bits)
            output = Path(folder, "output.wav" if self._code.product == "audio" else "output.txt")
            # Many programs take no seed beyond a signed 32-bit integer.
            values = {"seed": request.seed % 2**31, **self._code.parameters, **paths}
            printed = self._run(values | {"output": output, "rate": request.rate})
            if "output" not in self._placeholders:
                return Reply(printed)
            if not output.is_file():
                raise EvalkitError("the command ended without writing {output}.")
            if self._code.product == "text":
                return Reply(read_text(output))
            samples, rate = read_audio(output)
            return Reply(resample(samples, rate, request.rate) * scale)

    def _run(self, values: dict[str, object]) -> str:
        arguments = [
            _PLACEHOLDER.sub(lambda match: str(values.get(match[1], match[0])), part)
            for part in self._arguments
        ]
        try:
            result = subprocess.run(arguments, capture_output=True, encoding="utf-8", errors="replace")
        except OSError as error:
            raise EvalkitError(f"cannot run {arguments[0]}: {error.strerror}.") from None
        if result.returncode:
            said = last_lines(result.stderr or result.stdout)
            raise EvalkitError(f"{arguments[0]} {describe_ending(result.returncode)}.{said}")
        return result.stdout


def _split(command: str) -> list[str]:
    try:
        arguments = shlex.split(command)
    except ValueError as error:
        raise EvalkitError(f"cannot split the command into arguments: {error}.") from None
    if operators := _SHELL_OPERATORS.intersection(arguments):
        raise EvalkitError(f"the command has '{min(operators)}', but no shell runs it. Put it in a script.")
    return arguments
