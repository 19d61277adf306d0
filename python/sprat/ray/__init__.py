"""Stages of Ray Data that generate and embed, with one model in each actor.

>>> import ray, sprat.ray
>>> questions = ray.data.read_parquet("questions/")
>>> sprat.ray.chat(questions, "smollm2", "question", num_cpus=4).write_parquet("answers/")

Each function returns the dataset with more columns. A row that the model refuses has the reason in
`error`, and nulls in the others. A fault that no row is to blame for fails the job.

Every stage takes these keywords. None is the same as leaving one out.

    actors: How many load the model. By default, Ray adds them while there is work and room.
    num_cpus: Reserved for each actor, which computes on as many threads. By default 1.
    num_gpus: 1, or a fraction to share a card. By default 0, and the model runs on the CPU.
    batch_size: Rows that an actor is given at once. By default 64.
    load: Keywords of `sprat.load`.
    prefix: Goes before the name of each column that is added.
    ray_options: More keywords of `Dataset.map_batches`, such as `memory` or `runtime_env`.
"""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Unpack

from sprat.ray import _stage

if TYPE_CHECKING:
    from ray.data import Dataset

__all__ = ["chat", "embed", "generate"]


def generate(
    dataset: Dataset,
    model: str | os.PathLike[str],
    column: str = "prompt",
    **options: Unpack[_stage.GenerateKeywords],
) -> Dataset:
    """Continues each text, or list of token ids, with no chat template.

    It takes the keywords of every stage and of `Model.generate`, and adds `generated_text`,
    `generated_token_ids`, `finish_reason`, `prompt_tokens`, `error` and, if asked, `logprobs`.
    """
    return _stage.add_stage("Generate", _stage.GenerateKeywords, dataset, model, column, options)


def chat(
    dataset: Dataset,
    model: str | os.PathLike[str],
    column: str = "messages",
    **options: Unpack[_stage.ChatKeywords],
) -> Dataset:
    """Replies to each list of messages, or to each text as a user's message.

    It takes the keywords of every stage and of `Model.chat`, and adds the columns of
    `generate`, with `reasoning` and `tool_calls`.
    """
    return _stage.add_stage("Chat", _stage.ChatKeywords, dataset, model, column, options)


def embed(
    dataset: Dataset,
    model: str | os.PathLike[str],
    column: str = "text",
    **options: Unpack[_stage.EmbedKeywords],
) -> Dataset:
    """Embeds each text.

    It takes the keywords of every stage, and `truncate` as `Model.embed` does. It adds
    `embedding`, a list of float32, and `error`.
    """
    return _stage.add_stage("Embed", _stage.EmbedKeywords, dataset, model, column, options)
