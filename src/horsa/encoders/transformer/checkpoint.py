"""One exact set of weights: in a folder, on the Hugging Face hub, or in the user's memory."""

import copy
import errno
import json
import os
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import huggingface_hub as hub
import torch
import transformers
from huggingface_hub import errors as hub_errors
from safetensors import safe_open

from horsa.encoders.options import EncodingOptions
from horsa.errors import InputError
from horsa.runtime.cache import file_checksum, fingerprint, writing_to

_SAFETENSORS = ("model.safetensors", "model.safetensors.index.json")
_PICKLES = ("pytorch_model.bin", "pytorch_model.bin.index.json")
_WEIGHTS = (*_SAFETENSORS, *_PICKLES)

# Leaves out the optimizer states that lie in a training checkpoint.
_MODEL_SUFFIXES = {".json", ".safetensors", ".bin", ".txt", ".model", ".py"}


_CANNOT_WRITE = {errno.ENOSPC, errno.EDQUOT, errno.EACCES, errno.EROFS, errno.ENOTDIR, errno.EEXIST}

_BUSY = {429, 500, 502, 503, 504}
_WAITS_SECONDS = (1, 4, 16)

Given = ParamSpec("Given")
Value = TypeVar("Value")


def _patiently(ask: Callable[Given, Value]) -> Callable[Given, Value]:
    """Ask a busy hub again. Its client does so for only some of its requests."""

    @wraps(ask)
    def patient(*arguments: Given.args, **options: Given.kwargs) -> Value:
        for seconds in _WAITS_SECONDS:
            try:
                return ask(*arguments, **options)
            except Exception as error:
                if not _BUSY & _statuses(error):
                    raise
            time.sleep(seconds)
        return ask(*arguments, **options)

    return patient


@dataclass(frozen=True, kw_only=True)
class Checkpoint:
    """One exact set of weights."""

    location: str  # a name on the hub, or a folder's absolute path
    revision: str  # the hub's commit, or a hash of the folder's files
    weights: str  # their file, or the index of their files
    on_hub: bool
    offline: bool = False
    trust_remote_code: bool

    @_patiently
    def load(self, auto_class: Any, **options: Any) -> Any:
        """Call `from_pretrained` on this revision."""
        if self.on_hub:
            options.update(revision=self.revision, local_files_only=self.offline)
        return auto_class.from_pretrained(
            self.location, trust_remote_code=self.trust_remote_code, **options
        )

    @property
    def pinned(self) -> str:
        """What to ask for to get these very weights again."""
        return f"{self.location}@{self.revision}" if self.on_hub else self.location

    @property
    def safetensors(self) -> bool:
        return self.weights in _SAFETENSORS

    def fetch_weights(self) -> list[Path]:
        """Return their files. `transformers` would report a lost network as a missing file."""
        path = self._fetch(self.weights)
        if path.suffix != ".json":
            return [path]
        shards = set(json.loads(path.read_bytes())["weight_map"].values())
        return [self._fetch(shard) for shard in sorted(shards)]

    def originals(self, shapes: Collection[tuple[int, ...]]) -> Iterator[Any]:
        """Yield the weights of these shapes, as they were saved."""
        for path in self.fetch_weights() if self.safetensors else ():
            with safe_open(path, framework="pt") as stored:
                for name in stored.keys():  # noqa: SIM118 (it is no mapping)
                    if tuple(stored.get_slice(name).get_shape()) in shapes:
                        yield stored.get_tensor(name)

    @_patiently
    def _fetch(self, name: str) -> Path:
        if not self.on_hub:
            return Path(self.location, name)
        with _asking_hub(self.location):
            return Path(
                hub.hf_hub_download(
                    self.location, name, revision=self.revision, local_files_only=self.offline
                )
            )


def find_checkpoint(spec: str, options: EncodingOptions) -> Checkpoint:
    """Resolve a folder or `name[@revision]`, without fetching the weights."""
    find = _in_folder if os.path.isdir(os.path.expanduser(spec)) else _on_hub  # noqa: PTH111, PTH112
    checkpoint = find(spec, options.trust_remote_code)
    if not checkpoint.weights:
        raise InputError(
            f"The model {spec} has no PyTorch weights ({_SAFETENSORS[0]}). "
            "Name a model that has them, or save one with `save_pretrained`."
        )
    if not (checkpoint.safetensors or options.allow_pickle):
        raise InputError(
            f"The model {spec} has its weights only in {_PICKLES[0]}, a pickle, and a pickle can "
            "carry code. If you trust its makers, add --allow-pickle."
        )
    return checkpoint


def _in_folder(spec: str, trust_remote_code: bool) -> Checkpoint:
    folder = Path(spec).expanduser().resolve()
    if not (folder / "config.json").is_file():
        raise InputError(
            f"The folder {spec} is not a model: it has neither the config.json of a Hugging "
            "Face model nor the options.json and weights.hdf5 of ELMo."
        )
    return Checkpoint(
        location=str(folder),
        revision=_folder_checksum(folder),
        weights=next((name for name in _WEIGHTS if (folder / name).is_file()), ""),
        on_hub=False,
        trust_remote_code=trust_remote_code,
    )


@_patiently
def _on_hub(spec: str, trust_remote_code: bool) -> Checkpoint:
    repo, _, asked = spec.partition("@")
    revision = asked or None

    def cached(name: str) -> bool:
        return isinstance(hub.try_to_load_from_cache(repo, name, revision=revision), str)

    with _asking_hub(spec):
        # Ask once. Without a network, each later request would try again for half a minute.
        try:
            hub.get_hf_file_metadata(hub.hf_hub_url(repo, "config.json", revision=revision))
            offline = False
        except Exception:
            if not (cached("config.json") and any(map(cached, _WEIGHTS))):
                raise
            offline = True
        config = hub.hf_hub_download(
            repo, "config.json", revision=revision, local_files_only=offline
        )
        revision = Path(config).parent.name  # the hub's cache keeps it at snapshots/COMMIT/NAME
        weights = (
            name
            for name in _WEIGHTS
            if cached(name) or (not offline and hub.file_exists(repo, name, revision=revision))
        )
        return Checkpoint(
            location=repo,
            revision=revision,
            weights=next(weights, ""),
            on_hub=True,
            offline=offline,
            trust_remote_code=trust_remote_code,
        )


def _folder_checksum(folder: Path) -> str:
    try:
        files = [p for p in folder.iterdir() if p.is_file() and p.suffix in _MODEL_SUFFIXES]
        return fingerprint({path.name: file_checksum(path) for path in files})
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from error


@contextmanager
def _asking_hub(spec: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the HTTP client's errors have no base in common with the hub's
        raise hub_refusal(spec, error) or InputError(_unreachable(spec)) from error


def hub_refusal(spec: str, error: BaseException) -> InputError | None:
    """Put an error from the hub, perhaps wrapped by `transformers`, in the user's terms."""
    causes, statuses = _causes(error), _statuses(error)

    def caused_by(*kinds: type) -> bool:
        return any(isinstance(cause, kinds) for cause in causes)

    if caused_by(hub_errors.GatedRepoError):
        return InputError(
            f"The model {spec} is gated. Accept its terms on its page on the Hugging Face hub, "
            "then log in with `hf auth login`."
        )
    if caused_by(hub_errors.RevisionNotFoundError):
        return InputError(f"The model {spec} has no such revision. Check the part after the @.")
    if 403 in statuses:
        return InputError(
            f"Access to the model {spec} was refused (HTTP 403), by the Hugging Face hub or by a "
            "proxy on the way. Check the permissions of your token (`hf auth whoami`) and of your "
            "network, or copy the model here and give its folder."
        )
    if caused_by(hub_errors.HFValidationError) or statuses & {401, 404}:
        return InputError(
            f"Unknown model {spec!r}: no such file or folder, and the Hugging Face hub serves no "
            "transformers model by that name or revision. Check the spelling, as in "
            "google-bert/bert-base-uncased; for a private model, log in with `hf auth login`."
        )
    if caused_by(hub_errors.LocalEntryNotFoundError, ConnectionError, hub_errors.HfHubHTTPError):
        return InputError(_unreachable(spec))
    for cause in causes:
        if isinstance(cause, OSError) and cause.errno in _CANNOT_WRITE:
            try:
                with writing_to(Path(hub.constants.HF_HUB_CACHE), "HF_HOME moves that folder."):
                    raise cause
            except InputError as refusal:
                return refusal
    return None


def _causes(error: BaseException) -> list[BaseException]:
    return [error, *(_causes(error.__cause__) if error.__cause__ else ())]


def _statuses(error: BaseException) -> set[int | None]:
    return {getattr(getattr(c, "response", None), "status_code", None) for c in _causes(error)}


def _unreachable(spec: str) -> str:
    why = " (HF_HUB_OFFLINE is set)" if hub.constants.HF_HUB_OFFLINE else ""
    return (
        f"The model {spec!r} is not on this machine, and the Hugging Face hub cannot be "
        f"reached{why}. Check the name and the network, or copy the model here and give its folder."
    )


@dataclass(frozen=True, kw_only=True)
class LoadedCheckpoint(Checkpoint):
    """Hands out copies, since running a network or a tokenizer can change it."""

    network: Any = field(repr=False)
    tokenizer: Any = field(repr=False)

    def load(self, auto_class: Any, **options: Any) -> Any:
        parts = {
            transformers.AutoConfig: self.network.config,
            transformers.AutoTokenizer: self.tokenizer,
        }
        return copy.deepcopy(parts.get(auto_class, self.network))

    def originals(self, shapes: Collection[tuple[int, ...]]) -> Iterator[Any]:
        return (w.detach() for w in self.network.parameters() if tuple(w.shape) in shapes)


def loaded_checkpoint(label: str, network: Any, tokenizer: Any) -> LoadedCheckpoint:
    if not isinstance(tokenizer, transformers.PreTrainedTokenizerBase):
        raise InputError(
            f"The model {label} is a loaded transformers model, which needs its tokenizer: "
            "horsa.Model(model, tokenizer=tokenizer)."
        )
    if any(weight.is_meta for weight in network.parameters()):
        raise InputError(
            f"Some weights of the model {label} are not in memory. Load it onto one device, or "
            "give its name or folder."
        )
    refuse_quantized(label, network)
    checksums = {
        name: fingerprint(weight.detach().cpu().reshape(-1).view(torch.uint8).numpy())
        for name, weight in network.named_parameters()
    }
    return LoadedCheckpoint(
        # Not its `name_or_path`: it may have been trained since it was loaded from there.
        location=f"{type(network).__name__} (loaded in Python)",
        revision=fingerprint(checksums),
        weights="",
        on_hub=False,
        trust_remote_code=False,
        network=network,
        tokenizer=tokenizer,
    )


def refuse_quantized(name: str, model: Any) -> None:
    """Such weights mean nothing without their scales, and run in no precision that is recorded."""
    narrow = any(w.element_size() == 1 and w.dtype != torch.bool for w in model.parameters())
    if narrow or getattr(model.config, "quantization_config", None):
        raise InputError(
            f"The model {name} is quantized, and horsa runs weights only in float32 or bfloat16. "
            "Give the model that it was made from, or compute its vectors yourself and give those."
        )
