"""Stages of Ray Data that generate and embed, with one model in each actor.

>>> import ray, sprat.ray
>>> questions = ray.data.read_parquet("questions/")
>>> sprat.ray.chat(questions, "smollm2", "question", num_cpus=4).write_parquet("answers/")

Each function returns the dataset with more columns. A row that the model refuses has the reason in
`error`, and nulls in the others. A fault that no row is to blame for fails the job.
"""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Unpack

from sprat.ray._stage import ChatKeywords, EmbedKeywords, GenerateKeywords, StageOptions, add_stage

if TYPE_CHECKING:
    from ray.data import Dataset

__all__ = ["StageOptions", "chat", "embed", "generate"]


def generate(
    dataset: Dataset,
    model: str | os.PathLike[str],
    column: str = "prompt",
    **options: Unpack[GenerateKeywords],
) -> Dataset:
    """Continues each text, or list of token ids, with no chat template.

    It takes the keywords of `StageOptions` and of `Model.generate`, and adds `generated_text`,
    `generated_tokens`, `finish_reason`, `prompt_tokens`, `error` and, if asked, `logprobs`.
    """
    return add_stage("Generate", GenerateKeywords, dataset, model, column, options)


def chat(
    dataset: Dataset,
    model: str | os.PathLike[str],
    column: str = "messages",
    **options: Unpack[ChatKeywords],
) -> Dataset:
    """Replies to each list of messages, or to each text as a user's message.

    It takes the keywords of `StageOptions` and of `Model.chat`, and adds the columns of
    `generate`, with `reasoning` and `tool_calls`.
    """
    return add_stage("Chat", ChatKeywords, dataset, model, column, options)


def embed(
    dataset: Dataset,
    model: str | os.PathLike[str],
    column: str = "text",
    **options: Unpack[EmbedKeywords],
) -> Dataset:
    """Embeds each text.

    It takes the keywords of `StageOptions`, and `truncate` as `Model.embed` does. It adds
    `embedding`, a list of float32, and `error`.
    """
    return add_stage("Embed", EmbedKeywords, dataset, model, column, options)
