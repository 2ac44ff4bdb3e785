"""A model as one safetensors file, with its vocabularies in the header."""

import json
import zlib
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import torch
from pydantic import TypeAdapter
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor

from recsys_core import paths
from recsys_core.data.dataset import Dataset
from recsys_core.errors import HeedError
from recsys_core.models.base.config import Config
from recsys_core.models.base.contract import Model, Vocabularies
from recsys_core.models.ops.devices import seeded
from recsys_core.models.registry import ModelType
from recsys_core.store.files import atomically, reading

FILE = "weights.safetensors"


def write_tensors(path: Path, tensors: Mapping[str, Tensor], about: Mapping[str, Any]) -> None:
    for name in (name for name, value in tensors.items() if value.layout != torch.strided):
        raise HeedError(f"The sparse tensor {name!r} cannot be stored.", "Register it with persistent=False.")
    with atomically(path) as draft:
        on_host = {name: value.detach().cpu().contiguous() for name, value in tensors.items()}
        holders = Counter(value.untyped_storage().data_ptr() for value in on_host.values())
        tied = [name for name, value in on_host.items() if holders[value.untyped_storage().data_ptr()] > 1]
        on_host |= {name: on_host[name].clone() for name in tied}  # safetensors refuses tensors that share memory
        header = json.dumps(about)
        save_file(on_host, draft, {"heed": header, "crc32": _checksum(header, on_host)})
        draft.chmod(path.parent.stat().st_mode & 0o666)  # safetensors would leave it to its owner alone


def read_tensors(path: Path) -> dict[str, Tensor]:
    with reading(path), _opened(path) as stored:
        tensors = stored.get_tensors()
        header = stored.metadata() or {}
        if "crc32" in header and header["crc32"] != _checksum(header["heed"], tensors):  # older files have none
            raise ValueError("its checksum is wrong")
        return tensors


def _opened(path: Path) -> Any:
    return safe_open(path, "pt", backend="pread")  # not mapped, so that training can replace the file


def _checksum(header: str, tensors: Mapping[str, Tensor]) -> str:
    total = zlib.crc32(header.encode())
    for _, value in sorted(tensors.items()):
        total = zlib.crc32(value.as_strided([value.numel()], [1]).view(torch.uint8).numpy().data, total)
    return f"{total:08x}"


def read_about(path: Path) -> dict[str, Any]:
    with reading(path), _opened(path) as stored:
        return dict(json.loads(stored.metadata()["heed"]))


def write_weights(folder: Path, weights: Mapping[str, Tensor], vocabularies: Vocabularies, undivided: bool) -> None:
    write_tensors(folder / FILE, weights, {"terms": vocabularies, "undivided": undivided})


def read_model(folder: Path, model_type: ModelType, config: Config, data: Dataset, seed: int) -> Model[Any]:
    """The model on the CPU. For a run from elsewhere, nothing is allocated until its shapes are seen to match."""
    # The listed runs were trained here, or checked as they came. The check loads PyTorch's compiler, which is slow.
    listed = folder.resolve().parent in (paths.SAMPLE_RUNS, paths.home() / "runs")
    with reading(folder / FILE) as path:
        about = read_about(path)
        vocabularies = TypeAdapter(dict[str, list[str]]).validate_python(about["terms"])
        build = partial(model_type, config, data.undivided() if about["undivided"] else data, vocabularies)
        planned = None if listed else _without_values(build)
        if planned:
            _check_shapes(path, planned)
        # Built as for training, which restores all that a state leaves out: ties, and buffers that do not persist.
        with seeded(seed, 0):
            model = build()
        expected = model.state_dict()
        _check_shapes(path, expected)
        weights = read_tensors(path)
        for name in (name for name, value in weights.items() if value.dtype != expected[name].dtype):
            raise ValueError(f"its tensor {name!r} has the wrong type")
        model.load_state_dict(weights)
        model.check_weights()
    return model.eval().requires_grad_(False)


def _without_values(build: Callable[[], Model[Any]]) -> Mapping[str, Tensor] | None:
    """A model's tensors, with no memory behind them. None if its constructor needs their values."""
    with suppress(Exception), torch.device("meta"):
        return build().state_dict()
    return None


def _check_shapes(path: Path, expected: Mapping[str, Tensor]) -> None:
    with _opened(path) as stored:
        shapes = {name: tuple(stored.get_slice(name).get_shape()) for name in stored.keys()}  # noqa: SIM118
    for name in sorted(shapes.keys() | expected.keys()):
        if name not in expected or shapes.get(name) != expected[name].shape:
            raise ValueError(f"its tensor {name!r} does not fit the run's config and data")
