"""Put new cells, measures and recognisers into a stored run."""

import dataclasses
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from evalkit.errors import EvalkitError
from evalkit.mixing.conditions import Condition
from evalkit.results.records import FORMAT_VERSION, Cell, EnhancerInfo, Run
from evalkit.results.store import read_cells, write_cell

type Place = tuple[str, Condition]
type Groups = Mapping[Place, tuple[list[str], dict[str, list[str]]]]
"""By place: its utterances, and their groups by key."""

_AGAIN = "To compute it all again, use `evalkit run recipe=RUN/config.yaml`."


class MergedRun:
    """What is added must be made from the same mixtures, audio and models as what is there."""

    def __init__(self, folder: Path, run: Run, out: Path) -> None:
        self._run, self._out = run, out
        self._cells = {_key(cell): cell for cell in read_cells(folder, run)}
        self._copy_ctm(folder)

    def add_columns(self, folder: Path, part: Run) -> None:
        """`part` has further measures or recognisers for the same cells."""
        redone: set[str] = set()
        for new in read_cells(folder, part):
            redone.update(new.measures)
            if old := self._cells.get(_key(new)):
                if _inputs(old) != _inputs(new):
                    raise EvalkitError(f"{_changed(old)} since the run was made. {_AGAIN}")
                if old.outputs != new.outputs:
                    raise EvalkitError(
                        f"{old.enhancer.name} gives other audio than when the run was made. {_AGAIN}"
                    )
                merged = {
                    key: vars(old)[key] | vars(new)[key]
                    for key in ("recognitions", "measures", "sums", "weights")
                }
                self._cells[_key(new)] = dataclasses.replace(old, **merged)
        kept = [each for each in self._run.failures if each.measure not in redone]
        self._run = dataclasses.replace(
            self._run,
            recognizers=list(
                {each.name: each for each in (*self._run.recognizers, *part.recognizers)}.values()
            ),
            measures=self._run.measures | part.measures,
            versions=part.versions | self._run.versions,
            failures=[*kept, *(each for each in part.failures if each not in kept)],
        )
        self._copy_ctm(folder)

    def add_rows(self, folder: Path, part: Run) -> None:
        """`part` has further enhancers, with every measure and recogniser. They replace their namesakes."""
        run, names = self._run, {_name(each) for each in part.enhancers}
        if difference := next(self._differences(folder, part), None):
            raise EvalkitError(f"{difference} since the run was made. {_AGAIN}")
        self._cells = {key: cell for key, cell in self._cells.items() if _name(cell.enhancer) not in names}
        self._cells |= {_key(cell): cell for cell in read_cells(folder, part)}
        self._run = dataclasses.replace(
            run,
            enhancers=list({_name(each): each for each in (*run.enhancers, *part.enhancers)}.values()),
            notes=list(dict.fromkeys([*run.notes, *part.notes])),
            failures=[*(each for each in run.failures if _name(each.enhancer) not in names), *part.failures],
            examples=[
                dataclasses.replace(
                    each,
                    clips=[
                        clip for clip in each.clips if not clip.enhancer or _name(clip.enhancer) not in names
                    ],
                )
                for each in run.examples
            ],
        )
        self._copy_ctm(folder)

    def write(self, groups: Groups) -> Run:
        files = []
        for cell in self._cells.values():
            utterances, own = groups.get((cell.test_set, cell.condition), ([], {}))
            if utterances != cell.utterances:
                raise EvalkitError(f"The corpus has other utterances than when the run was made. {_AGAIN}")
            files.append(write_cell(self._out, dataclasses.replace(cell, groups=own)))
        return dataclasses.replace(self._run, cells=files, format_version=FORMAT_VERSION)

    def _differences(self, folder: Path, part: Run) -> Iterator[str]:
        models = {each.name: each.code or each.fingerprint for each in self._run.recognizers}
        for each in part.recognizers:
            if models.get(each.name) != (each.code or each.fingerprint):
                yield f"The recogniser {each.name} has changed"
        for name, info in part.measures.items():
            if self._run.measures.get(name) != info:
                yield f"The measure {name} has changed"
        inputs = {(each.test_set, each.condition): _inputs(each) for each in self._cells.values()}
        for cell in read_cells(folder, part):
            if inputs.get((cell.test_set, cell.condition), _inputs(cell)) != _inputs(cell):
                yield _changed(cell)

    def _copy_ctm(self, folder: Path) -> None:
        if (folder / "ctm").is_dir():
            shutil.copytree(folder / "ctm", self._out / "ctm", dirs_exist_ok=True)


def _inputs(cell: Cell) -> tuple[str, str, str]:
    return cell.mixtures, cell.clean, cell.scoring


def _changed(cell: Cell) -> str:
    return f"The test speech, its references or their scoring in {cell.condition} have changed"


def _name(enhancer: EnhancerInfo) -> tuple[str, str]:
    return enhancer.name, enhancer.noise_estimate


def _key(cell: Cell) -> tuple[object, ...]:
    return cell.test_set, cell.condition, _name(cell.enhancer)
