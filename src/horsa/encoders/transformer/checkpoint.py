"""Finding a model in a folder or on the Hugging Face hub, and fixing its revision."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import huggingface_hub as hub
from huggingface_hub import errors as hub_errors

from horsa.encoders.options import EncodingOptions
from horsa.errors import InputError
from horsa.files.atomic import writing_to
from horsa.files.cache import file_checksum, fingerprint

_SAFETENSORS = ("model.safetensors", "model.safetensors.index.json")
_PICKLES = ("pytorch_model.bin", "pytorch_model.bin.index.json")

# Leaves out the optimizer states that lie in a training checkpoint.
_MODEL_SUFFIXES = {".json", ".safetensors", ".bin", ".txt", ".model", ".py"}


@dataclass(frozen=True, kw_only=True)
class Checkpoint:
    """One exact set of weights."""

    location: str  # a name on the hub, or a folder's absolute path
    revision: str  # the hub's commit, or a hash of the folder's files
    on_hub: bool
    safetensors: bool
    trust_remote_code: bool

    def load(self, auto_class: Any, **options: Any) -> Any:
        """Call `from_pretrained` on this revision."""
        if self.on_hub:
            options["revision"] = self.revision
        return auto_class.from_pretrained(
            self.location, trust_remote_code=self.trust_remote_code, **options
        )


def find_checkpoint(spec: str, options: EncodingOptions) -> Checkpoint:
    """Resolve a folder or `name[@revision]`, without fetching the weights."""
    folder = Path(spec).expanduser()
    on_hub = not folder.is_dir()
    if on_hub:
        location, _, asked = spec.partition("@")
        with _asking_hub(spec):
            # The hub's cache keeps a file at snapshots/COMMIT/NAME.
            config = hub.hf_hub_download(location, "config.json", revision=asked or None)
            revision = Path(config).parent.name
            safetensors = _choose_weights(spec, _hub_files(location, revision), options)
    else:
        if not (folder / "config.json").is_file():
            raise InputError(
                f"The folder {spec} is not a model: it has neither the config.json of a Hugging "
                "Face model nor the options.json and weights.hdf5 of ELMo."
            )
        safetensors = _choose_weights(spec, lambda names: _any_file(folder, names), options)
        location, revision = str(folder.resolve()), _folder_checksum(folder)
    return Checkpoint(
        location=location,
        revision=revision,
        on_hub=on_hub,
        safetensors=safetensors,
        trust_remote_code=options.trust_remote_code,
    )


def _any_file(folder: Path, names: tuple[str, ...]) -> bool:
    return any((folder / name).is_file() for name in names)


def _hub_files(repo: str, commit: str) -> Callable[[tuple[str, ...]], bool]:
    def cached(names: tuple[str, ...]) -> bool:
        paths = (hub.try_to_load_from_cache(repo, name, revision=commit) for name in names)
        return any(isinstance(path, str) for path in paths)

    def has_any(names: tuple[str, ...]) -> bool:
        if cached(names):
            return True
        try:
            return any(hub.file_exists(repo, name, revision=commit) for name in names)
        except Exception:
            if cached(_PICKLES):  # offline, these are the weights that there are
                return False
            raise

    return has_any


def _choose_weights(
    spec: str, has_any: Callable[[tuple[str, ...]], bool], options: EncodingOptions
) -> bool:
    if has_any(_SAFETENSORS):
        return True
    if not has_any(_PICKLES):
        raise InputError(
            f"The model {spec} has no PyTorch weights ({_SAFETENSORS[0]}). "
            "Name a model that has them, or save one with `save_pretrained`."
        )
    if not options.allow_pickle:
        raise InputError(
            f"The model {spec} has its weights only in {_PICKLES[0]}, a pickle, and a pickle can "
            "carry code. If you trust its makers, add --allow-pickle."
        )
    return False


def _folder_checksum(folder: Path) -> str:
    try:
        files = [p for p in folder.iterdir() if p.suffix in _MODEL_SUFFIXES and p.is_file()]
        return fingerprint({path.name: file_checksum(path) for path in files})
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from error


@contextmanager
def _asking_hub(spec: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # the HTTP client's errors have no base in common with the hub's
        raise hub_refusal(spec, error) or InputError(_unreachable(spec)) from error


def hub_refusal(spec: str, error: BaseException) -> InputError | None:
    """Put an error from the hub, perhaps wrapped by `transformers`, in the user's terms."""
    causes = [error]
    while cause := causes[-1].__cause__:
        causes.append(cause)

    def caused_by(*kinds: type) -> bool:
        return any(isinstance(cause, kinds) for cause in causes)

    statuses = {getattr(getattr(c, "response", None), "status_code", None) for c in causes}
    if caused_by(hub_errors.GatedRepoError):
        return InputError(
            f"The model {spec} is gated. Accept its terms on its page on the Hugging Face hub, "
            "then log in with `hf auth login`."
        )
    if caused_by(hub_errors.RevisionNotFoundError):
        return InputError(f"The model {spec} has no such revision. Check the part after the @.")
    if caused_by(hub_errors.HFValidationError) or statuses & {401, 403, 404}:
        return InputError(
            f"Unknown model {spec!r}: no such file or folder, and the Hugging Face hub serves no "
            "transformers model by that name or revision. Check the spelling, as in "
            "google-bert/bert-base-uncased; for a private model, log in with `hf auth login`."
        )
    if caused_by(hub_errors.LocalEntryNotFoundError, ConnectionError, hub_errors.HfHubHTTPError):
        return InputError(_unreachable(spec))
    for cause in causes:
        if isinstance(cause, OSError) and cause.errno and not isinstance(cause, FileNotFoundError):
            try:
                with writing_to(Path(hub.constants.HF_HUB_CACHE), "HF_HOME moves that folder."):
                    raise cause
            except InputError as refusal:
                return refusal
    return None


def _unreachable(spec: str) -> str:
    why = " (HF_HUB_OFFLINE is set)" if hub.constants.HF_HUB_OFFLINE else ""
    return (
        f"The model {spec!r} is not on this machine, and the Hugging Face hub cannot be "
        f"reached{why}. Check the name and the network, or copy the model here and give its folder."
    )
