"""Pretrained word vectors from a text encoder: a model on the Hugging Face Hub, or a folder that holds one.

Each word is encoded alone. Its vector then has no context, so removing the word from a text stays exact.
"""

import hashlib
import io
import json
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from recsys_core import paths
from recsys_core.data.languages import NONE
from recsys_core.errors import HeedError

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
Say = Callable[[str], object]  # takes a line about the progress
_FILES = ["config.json", "model*.safetensors", "model.safetensors.index.json", "tokenizer*.json", "*vocab*", "merges*"]
_BATCH = 256
_MOST_PIECES = 16


def check_encoder(config: object) -> None:
    """Refuse one that cannot be had, without downloading it."""
    name = getattr(config, "text_encoder", NONE)
    if name != NONE and _at_hand(name) is None:
        _download_size(name)


def encode_words(name: str, words: Sequence[str], say: Say) -> Tensor:
    """Word x the encoder's width, at unit length. The result is kept on disk, for the next seed or setting."""
    folder = _at_hand(name) or _download(name, say)
    stamps = [(file.name, file.stat().st_size, file.stat().st_mtime) for file in sorted(folder.glob("*.safetensors"))]
    key = hashlib.sha256(json.dumps([str(folder), stamps, list(words)]).encode()).hexdigest()[:24]
    kept = paths.home() / "word-vectors" / f"{key}.safetensors"
    if not kept.exists():
        vectors = _encode(name, folder, words, say).half()
        kept.parent.mkdir(parents=True, exist_ok=True)
        save_file({"vectors": vectors}, kept)  # it writes a temporary file first
    return load_file(kept)["vectors"].float()


def _at_hand(name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    if (folder := paths.usable(name)).is_dir():
        if not any(folder.glob("*.safetensors")):
            raise _unusable(name, "it holds no safetensors file, and Heed opens no other kind of weights")
        return folder.resolve()
    try:
        found = [try_to_load_from_cache(name, file) for file in ("config.json", "tokenizer.json", "model.safetensors")]
    except ValueError:
        raise _unusable(name, "it is neither a folder nor a name such as owner/model") from None
    return Path(str(found[0])).parent if all(isinstance(file, str) for file in found) else None


def _download_size(name: str) -> int:
    files = _snapshot(name, dry_run=True)
    if not any(file.filename.endswith(".safetensors") for file in files):
        raise _unusable(name, "it has no safetensors file, and Heed opens no other kind of weights")
    return sum(file.file_size for file in files if file.will_download)


def _download(name: str, say: Say) -> Path:
    megabytes = _download_size(name) / 1e6
    say(f"Downloading the text encoder {name}: {megabytes:,.0f} MB, once.")
    say_once = cache(lambda done: say(f"Downloading {name}: {done:,} of {megabytes:,.0f} MB."))
    return Path(_snapshot(name, lambda done: say_once(round(done / 1e6))))


def _snapshot(name: str, heard: Callable[[float], object] = lambda _: None, **options: Any) -> Any:
    from huggingface_hub import snapshot_download
    from tqdm import tqdm

    class Quiet(tqdm):
        def __init__(self, *arguments: Any, name: str = "", **look: Any) -> None:
            super().__init__(*arguments, **look | {"disable": False, "mininterval": 2, "file": io.StringIO()})

        def display(self, *_: Any, **__: Any) -> None:
            if self.unit == "B":
                heard(self.n)

    try:
        return snapshot_download(name, allow_patterns=_FILES, ignore_patterns="*/*", tqdm_class=Quiet, **options)
    except Exception as error:  # the Hub's client raises its own, its HTTP library's and the system's
        raise _unusable(name, f"it is not a folder, and the Hub did not give it ({type(error).__name__})") from error


@torch.no_grad()
def _encode(name: str, folder: Path, words: Sequence[str], say: Say) -> Tensor:
    import transformers  # it takes seconds

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    safely = {"trust_remote_code": False, "local_files_only": True}
    try:
        with torch.random.fork_rng(devices=[]):  # loading draws numbers, which a kept result would not
            tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **safely)
            encoder = transformers.AutoModel.from_pretrained(folder, use_safetensors=True, dtype="float32", **safely)
        pieces = tokenizer(list(words), truncation=True, max_length=_MOST_PIECES)["input_ids"]
        vectors = torch.empty(len(words), encoder.config.hidden_size)
        lengths = torch.tensor([len(one) for one in pieces])
        done = 0
        for length in lengths.unique():  # words of one length need no padding
            for rows in (lengths == length).nonzero()[:, 0].split(_BATCH):
                vectors[rows] = encoder(torch.tensor([pieces[row] for row in rows])).last_hidden_state.mean(1)
                done += len(rows)
                if done % (8 * _BATCH) < len(rows):
                    say(f"Encoding words: {done:,} of {len(words):,}.")
    except (OSError, ValueError, KeyError, AttributeError) as error:
        raise _unusable(name, f"it does not load as one ({str(error).splitlines()[0][:200]})") from error
    return torch.nn.functional.normalize(vectors)


def _unusable(name: str, why: str) -> HeedError:
    return HeedError(
        f"Heed cannot use the text encoder {name!r}: {why}.",
        "Check the name and the network, or copy the model's folder to this machine and give that as {text_encoder}. "
        "To train without one, give none.",
    )
