"""Finds a model in a file, a folder or a repository of the Hub."""

import dataclasses
import json
import math
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, overload

from sprat import _loading, _native
from sprat.ctransformers.llm import LLM, Config

_SAMPLING_SETTINGS = ("top_k", "top_p", "temperature", "repetition_penalty", "last_n_tokens")


class _Source:
    """A folder, or else a repository."""

    def __init__(self, name: str, local_files_only: bool, revision: str | None) -> None:
        self._is_folder = os.path.isdir(name)
        is_repository = re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", name)
        if not self._is_folder and (not is_repository or name.endswith((".bin", ".gguf"))):
            raise ValueError(f"there is no model at '{name}'")
        self._name = f"{name}@{revision}" if revision and not self._is_folder else name
        self._locator = _loading.locator(offline=local_files_only)
        self._sizes = self._locator.file_sizes(self._name)

    def settings(self) -> dict[str, Any]:
        if "config.json" not in self._sizes:
            return {}
        path = self._locator.fetch_file(self._name, "config.json")
        try:
            settings = json.loads(path.read_bytes())
        except ValueError as error:
            raise ValueError(f"{path} is not valid JSON: {error}") from None
        if not isinstance(settings, dict):
            raise ValueError(f"{path} should hold a JSON object")
        return settings

    def model_path(self, file: str | None, model_type: str | None) -> Path:
        """Of the named file, or of the smallest one, or else of a folder of safetensors."""
        names = list(self._sizes)
        has_safetensors = any(each.endswith(".safetensors") for each in names)
        if file is None:
            # Beside those, a .bin is the same model as a pickle.
            is_named = model_type == "gptq" or "gptq" in self._name.lower()
            is_gptq = is_named or any(map(_native.is_quantiser_file, names))
            files = [] if is_gptq and has_safetensors else _native.model_files(names)
            file = min(files, key=self._sizes.__getitem__, default=None)
            if file is None and not has_safetensors:
                raise ValueError(f"'{self._name}' has no .bin, .gguf or .safetensors model")
        elif not (Path(self._name, file).is_file() if self._is_folder else file in names):
            raise ValueError(f"'{self._name}' has no file '{file}'")
        elif file.endswith(".safetensors") and file != _native.whole_weights(names):
            raise ValueError(
                f"'{self._name}' has other safetensors than '{file}', and sprat loads them only by"
                " the folder; leave out model_file, or give that file a folder of its own"
            )

        if file is None or file.endswith(".safetensors"):
            return Path(self._name) if self._is_folder else self._locator.locate(self._name)
        if self._is_folder:
            return Path(self._name, file)
        return self._locator.locate(f"{self._name}:{file}")


def _stated_sampling(settings: dict[str, Any]) -> dict[str, Any]:
    stated = (settings.get("task_specific_params") or {}).get("text-generation") or {}
    sampling = {}
    for key in _SAMPLING_SETTINGS:
        if (value := stated.get(key)) is None:
            continue
        kind = type(getattr(Config, key))
        if not isinstance(value, int | float) or not math.isfinite(value) or kind(value) != value:
            expected = "a whole number" if kind is int else "a number"
            raise ValueError(f"config.json: {key} should be {expected}, not {value!r}")
        sampling[key] = kind(value)
    return sampling


@dataclass
class AutoConfig:
    """A `Config`, with the model's family if that is known."""

    config: Config
    model_type: str | None = None

    @classmethod
    def from_pretrained(
        cls,
        model_path_or_repo_id: str | os.PathLike[str],
        local_files_only: bool = False,
        revision: str | None = None,
        **kwargs: Any,
    ) -> "AutoConfig":
        """Reads the family and the settings of sampling from any config.json.

        Args:
            **kwargs: Fields of `Config`, which come before those.
        """
        for unknown in kwargs.keys() - {field.name for field in dataclasses.fields(Config)}:
            raise TypeError(f"'{unknown}' is not a field of Config")
        name = os.fsdecode(model_path_or_repo_id)
        is_file = os.path.isfile(name)
        settings = {} if is_file else _Source(name, local_files_only, revision).settings()
        return cls(Config(**_stated_sampling(settings) | kwargs), settings.get("model_type"))


class AutoModelForCausalLM:
    @overload
    @classmethod
    def from_pretrained(
        cls,
        model_path_or_repo_id: str | os.PathLike[str],
        *,
        hf: Literal[False] = ...,
        **kwargs: Any,
    ) -> LLM: ...
    @overload
    @classmethod
    def from_pretrained(
        cls, model_path_or_repo_id: str | os.PathLike[str], *, hf: bool, **kwargs: Any
    ) -> Any: ...
    @classmethod
    def from_pretrained(
        cls,
        model_path_or_repo_id: str | os.PathLike[str],
        *,
        model_type: str | None = None,
        model_file: str | None = None,
        config: AutoConfig | None = None,
        lib: str | None = None,
        local_files_only: bool = False,
        revision: str | None = None,
        hf: bool = False,
        **kwargs: Any,
    ) -> Any:
        """Loads an `LLM` from a file, a folder or a repository, of which only one model is fetched.

        Args:
            model_type: By default, what config.json or a GGUF file says.
            model_file: By default the smallest .bin or .gguf. If there is neither, safetensors are
                loaded, which may be GPTQ or AWQ.
            config: With this, `kwargs` are not used.
            hf: Returns a model of transformers instead.
            **kwargs: Fields of `Config`.
        """
        name = os.fsdecode(model_path_or_repo_id)
        config = config or AutoConfig.from_pretrained(name, local_files_only, revision, **kwargs)
        if not os.path.isfile(name):
            name = str(_Source(name, local_files_only, revision).model_path(model_file, model_type))
        llm = LLM(name, model_type or config.model_type, config=config.config, lib=lib)
        if not hf:
            return llm
        from sprat.ctransformers.transformers import CTransformersConfig, CTransformersModel

        return CTransformersModel(CTransformersConfig.from_dict({"name_or_path": name}), llm)


class AutoTokenizer:
    @classmethod
    def from_pretrained(cls, model: object) -> Any:
        """A tokenizer of transformers, for a model that was loaded with `hf=True`."""
        llm = getattr(model, "_llm", None)
        if not isinstance(llm, LLM):
            raise TypeError("AutoTokenizer takes a model that was loaded with hf=True")
        from sprat.ctransformers.transformers import CTransformersTokenizer

        return CTransformersTokenizer(llm)
