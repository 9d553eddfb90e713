"""A cell is one measurement: the unit that is run, skipped and stored."""

import json
from codecs import BOM_UTF8
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

from pydantic import BaseModel, ValidationError

from lcn_sen.errors import InputError, explain
from lcn_sen_experiments import EXPERIMENTS

Figures: TypeAlias = dict[str, Any]


class Cell(NamedTuple):
    experiment: str
    method: str
    task: str
    seed: int
    budget: int
    """Episodes to play, frames to train on, or samples to draw."""

    def __str__(self) -> str:
        return f"{self.experiment}: {self.method} on {self.task}, seed {self.seed}"


class Job(NamedTuple):
    cell: Cell
    pretraining: Cell | None = None
    """The cell whose weights it starts from."""


class Product(NamedTuple):
    figures: Figures
    weights: bytes | None = None


class _Line(BaseModel):
    format: Literal[1]
    cell: Cell
    figures: Figures


class Results:
    """A folder with a JSON Lines file for each experiment, and the weights that later cells start from."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.figures: dict[Cell, Figures] = {}
        for path in sorted(file for file in folder.glob("*.jsonl") if file.stem in EXPERIMENTS):
            for number, text in enumerate(path.read_bytes().removeprefix(BOM_UTF8).splitlines(), 1):
                if not text.strip():
                    continue
                try:
                    line = _Line.model_validate_json(text)
                except ValidationError as error:
                    raise InputError(f"{path}, line {number}: {explain(error)}") from None
                self.figures[line.cell] = line.figures

    def weights_file(self, cell: Cell) -> Path:
        return self.folder / "weights" / f"{cell.method}-{cell.seed}-{cell.budget}.safetensors"

    def add(self, cell: Cell, product: Product) -> None:
        if product.weights:
            _replace(self.weights_file(cell), product.weights)
        self.figures[cell] = product.figures
        lines = [
            json.dumps({"format": 1, "cell": stored._asdict(), "figures": self.figures[stored]}) + "\n"
            for stored in sorted(self.figures)
            if stored.experiment == cell.experiment
        ]
        _replace(self.folder / f"{cell.experiment}.jsonl", "".join(lines).encode())


def _replace(path: Path, content: bytes) -> None:
    """Write a file atomically, so that an interruption leaves the old file or the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    partial.write_bytes(content)
    partial.replace(path)
