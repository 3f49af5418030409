"""A tuned model's folder: a plain Hugging Face model, its wording and record, and the state to resume from."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from trafficsim._util.writing import write_whole, writing
from trafficsim.errors import InputError, TrafficsimError
from trafficsim.policies.dense import NOTE_KEY
from trafficsim.scheduler.embedded.checkpoint import TEMPLATE_FILE, TOKENIZER_CONFIG, WHOLE_WEIGHTS, Checkpoint
from trafficsim.training.language.curve import RoundPoint
from trafficsim.training.language.dataset import Dataset

FORMAT = 1
STATE_FILE = Path("resume", "state.safetensors")  # a server takes any such file beside the weights for one of them
QUESTIONS_FILE = "questions.jsonl"


class State(NamedTuple):
    """A training after a whole round."""

    plan: dict[str, Any]  # what must be the same for it to go on
    points: list[RoundPoint]
    dataset: Dataset
    adapters: dict[str, torch.Tensor]


def write_state(folder: Path, state: State) -> None:
    note = {"format": FORMAT, "plan": state.plan, "points": state.points, "questions": state.dataset.rows()}
    _write_tensors(folder / STATE_FILE, state.adapters, {NOTE_KEY: json.dumps(note)})


def read_state(folder: Path) -> State | None:
    if not (path := folder / STATE_FILE).is_file():
        return None
    try:
        with safe_open(path, "pt") as file:
            note, adapters = (
                json.loads(file.metadata()[NOTE_KEY]),
                {n: file.get_tensor(n) for n in file.offset_keys()},
            )
        if note["format"] != FORMAT:
            raise InputError(f"{path} has format {note['format']}, but this release reads {FORMAT}.")
        points = [RoundPoint(*point) for point in note["points"]]
        return State(dict(note["plan"]), points, Dataset.of_rows(note["questions"]), adapters)
    except (SafetensorError, OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged, so this training can't go on. Name another folder.") from error


def write_questions(folder: Path, dataset: Dataset) -> None:
    write_whole(folder / QUESTIONS_FILE, "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in dataset.rows()))


def write_model(folder: Path, base: Checkpoint, changes: Mapping[str, torch.Tensor]) -> None:
    """Writes the base model with these changes added, in its own number type."""
    tensors = {}
    for name, path in base.tensor_files.items():
        with safe_open(path, "pt") as file:
            tensor = file.get_tensor(name)
        tensors[name] = (tensor.float() + changes[name]).to(tensor.dtype) if name in changes else tensor
    _write_tensors(folder / WHOLE_WEIGHTS, tensors, {"format": "pt"})


def copy_settings(folder: Path, base: Checkpoint) -> None:
    """Copies the base model's config and tokenizer."""
    # Without a class, transformers guesses one from the architecture, which may split text in another way.
    write_whole(folder / TOKENIZER_CONFIG, json.dumps({"tokenizer_class": "PreTrainedTokenizerFast"}))
    files = [base.find("config.json"), base.tokenizer_file]
    with suppress(TrafficsimError):  # a model that has only been run may lack these, and the network may be down
        files += [base.find(TOKENIZER_CONFIG), base.find(TEMPLATE_FILE)]
    for file in filter(None, files):
        with writing(folder / file.name):
            (folder / file.name).write_bytes(file.read_bytes())


def _write_tensors(path: Path, tensors: dict[str, torch.Tensor], metadata: dict[str, str]) -> None:
    with writing(path):
        path.parent.mkdir(exist_ok=True)
    write_whole(path, save(tensors, metadata))  # the library would make a file that only its owner can read
