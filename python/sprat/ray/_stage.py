"""The driver's side: checks a stage's keywords, and hands it to Ray."""

from __future__ import annotations

import inspect
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypedDict

from sprat import _checks, _loading, _options
from sprat._errors import ArgumentError
from sprat._options import ChatOptions, GenerationOptions

if TYPE_CHECKING:
    from ray.data import Dataset


class StageOptions(TypedDict, total=False):
    """The keywords of every stage, which the package's docstring describes."""

    actors: int | None
    num_cpus: float | None
    num_gpus: float | None
    batch_size: int | None
    load: Mapping[str, Any] | None
    prefix: str | None
    ray_options: Mapping[str, Any] | None


class GenerateKeywords(StageOptions, GenerationOptions, total=False):
    pass


class ChatKeywords(StageOptions, ChatOptions, total=False):
    pass


class EmbedKeywords(StageOptions, total=False):
    truncate: bool | None


def _count(value: object, name: str) -> int:
    count = _checks.integer(value, name)
    if count < 1:
        raise ArgumentError(f"{name} should be at least 1, not {count}")
    return count


def _resources(given: Mapping[str, Any]) -> dict[str, float]:
    cpus = _checks.number(given.get("num_cpus", 1), "num_cpus")
    gpus = _checks.number(given.get("num_gpus", 0), "num_gpus")
    if not cpus >= 0:
        raise ArgumentError(f"num_cpus should be at least 0, not {cpus:g}")
    if not 0 <= gpus <= 1:
        raise ArgumentError(f"num_gpus should be from 0 to 1, as a model uses one, not {gpus:g}")
    return {"num_cpus": cpus, "num_gpus": gpus}


def _load_keywords(given: Mapping[str, Any]) -> dict[str, Any]:
    keywords = dict(_checks.mapping(given.get("load", {}), "load"))
    for name in keywords.keys() - (inspect.signature(_loading.load).parameters.keys() - {"model"}):
        raise TypeError(f"load has {name!r}, which is no keyword of sprat.load")
    return keywords


def add_stage(
    actor_class: str,
    keywords: Any,
    dataset: Dataset,
    model: str | os.PathLike[str],
    column: str,
    options: Mapping[str, Any],
) -> Dataset:
    """`actor_class` names one of _actors.py, and `keywords` is the TypedDict of `options`."""
    try:
        import ray.data

        from sprat.ray import _actors
    except ImportError as error:
        advice = "install it with: pip install 'sprat[ray]'"
        raise ImportError(f"sprat.ray needs Ray Data ({error}); {advice}") from None

    if not isinstance(dataset, ray.data.Dataset):
        _checks.reject(dataset, "dataset", "a ray.data.Dataset")
    _options.expect_known(options, keywords.__optional_keys__)
    given = {name: value for name, value in options.items() if value is not None}
    job = _actors.Job(
        model=os.fsdecode(model),
        load=_load_keywords(given),
        column=_checks.text(column, "column"),
        prefix=_checks.text(given.get("prefix", ""), "prefix"),
        options={name: given[name] for name in given.keys() - StageOptions.__optional_keys__},
    )
    pool = {"size": _count(given["actors"], "actors")} if "actors" in given else {"min_size": 1}
    ours = {
        "fn_constructor_args": (job,),
        "batch_format": "pyarrow",
        "batch_size": _count(given.get("batch_size", 64), "batch_size"),
        **_resources(given),
    }
    theirs = _checks.mapping(given.get("ray_options", {}), "ray_options")
    for name in theirs.keys() & ours.keys():
        raise ArgumentError(f"ray_options cannot set {name}, which the stage sets itself")
    if "actors" in given and "compute" in theirs:
        raise ArgumentError("give either actors, or compute in ray_options")
    settings = {"compute": ray.data.ActorPoolStrategy(**pool), **ours, **theirs}
    return dataset.map_batches(getattr(_actors, actor_class), **settings)
