"""An LLM as a model and a tokenizer of transformers, for `generate` and for pipelines."""

from typing import Any

import numpy
import torch
from transformers import (
    AutoModelForCausalLM,
    GenerationMixin,
    PretrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizer,
)
from transformers.modeling_outputs import CausalLMOutput

from sprat.ctransformers.llm import LLM


class CTransformersConfig(PretrainedConfig):
    model_type = "ctransformers"


class CTransformersModel(PreTrainedModel, GenerationMixin):
    """It has no parameters, and gives the logits of the last position alone."""

    config_class = CTransformersConfig

    def __init__(self, config: PretrainedConfig, llm: LLM) -> None:
        for name in ("vocab_size", "bos_token_id", "eos_token_id", "pad_token_id"):
            setattr(config, name, getattr(llm, name))
        config.max_position_embeddings = llm.context_length
        super().__init__(config)
        self._llm = llm
        self._most_rows = 0
        # The engine has its own cache, and finds in it the start of each row.
        self.generation_config.use_cache = False
        self.generation_config.eos_token_id = sorted(llm._end_tokens)

    @property
    def device(self) -> torch.device:
        return torch.device("cpu")

    @property
    def dtype(self) -> torch.dtype:
        return torch.float32

    @classmethod
    def _supports_default_dynamic_cache(cls) -> bool:
        return False

    def prepare_inputs_for_generation(
        self, input_ids: torch.Tensor, attention_mask: torch.Tensor | None = None, **_: Any
    ) -> dict[str, Any]:
        return {"input_ids": input_ids, "attention_mask": attention_mask}

    def forward(
        self,
        input_ids: torch.Tensor,
        attention_mask: torch.Tensor | None = None,
        return_dict: bool | None = None,
        **_: Any,
    ) -> CausalLMOutput | tuple[torch.Tensor]:
        """Logits [batch, 1, vocabulary]. Tokens that the mask hides are left out."""
        mask = torch.ones_like(input_ids) if attention_mask is None else attention_mask
        rows = [row[shown != 0].tolist() for row, shown in zip(input_ids, mask, strict=True)]
        if len(rows) > self._most_rows:
            # Twice as many, since a beam's parent must stay until all its children have come.
            self._llm._model.keep_more(2 * (len(rows) - self._most_rows))
            self._most_rows = len(rows)
        last = numpy.stack([delivery.take_logits() for delivery in self._llm._evaluate(rows)])
        logits: Any = torch.from_numpy(last).unsqueeze(1)
        return (logits,) if return_dict is False else CausalLMOutput(logits=logits)


# Or else the pipeline logs an error about a model that it does not know.
AutoModelForCausalLM.register(CTransformersConfig, CTransformersModel, exist_ok=True)


class CTransformersTokenizer(PreTrainedTokenizer):
    """It gives the ids that `LLM.tokenize` does, and pads on the left."""

    model_input_names = ["input_ids", "attention_mask"]

    def __init__(self, llm: LLM, **kwargs: Any) -> None:
        self._llm = llm
        self._names = [llm._model.token_name(token) for token in range(llm.vocab_size)]
        self._ids = {name: token for token, name in enumerate(self._names) if name}
        defaults = {
            "bos_token": self._names[llm.bos_token_id],
            "eos_token": self._names[llm.eos_token_id],
            "pad_token": self._names[llm.pad_token_id],
            "special_tokens_pattern": "bos" if llm.tokenize("") else "none",
            "model_max_length": llm.context_length,
            "padding_side": "left",
            "split_special_tokens": True,  # which leaves them to the model's own tokenizer
        }
        super().__init__(**defaults | kwargs)  # type: ignore[no-untyped-call]

    @property
    def vocab_size(self) -> int:
        return self._llm.vocab_size

    def get_vocab(self) -> dict[str, int]:
        return dict(self._ids)

    def _tokenize(self, text: str, **_: Any) -> list[str]:
        return [self._names[token] for token in self._llm.tokenize(text, add_bos_token=False)]

    def _convert_token_to_id(self, token: str) -> int | None:
        return self._ids.get(token)

    def _convert_id_to_token(self, index: int) -> str:
        return self._names[index]

    def convert_tokens_to_string(self, tokens: list[str]) -> str:
        return str(self._llm.detokenize([self._ids[token] for token in tokens]))

    def _decode(
        self,
        token_ids: int | list[int],
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
        **_: Any,
    ) -> str:
        ids = [token_ids] if isinstance(token_ids, int) else token_ids
        if not skip_special_tokens:
            return str(self._llm.detokenize(ids))
        kept = [token for token in ids if not self._llm._model.is_special(token)]
        text = str(self._llm.detokenize([token for token in kept if token != self.eos_token_id]))
        # The space that tokenising put after BOS goes with it.
        had_bos = self.special_tokens_pattern == "bos" and self.bos_token_id in ids
        return text.removeprefix(" ") if had_bos else text
