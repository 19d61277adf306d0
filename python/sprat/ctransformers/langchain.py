"""The class that ctransformers had for LangChain. It needs only langchain-core."""

from collections.abc import Iterator
from typing import Any

from langchain_core.callbacks import CallbackManagerForLLMRun
from langchain_core.language_models.llms import LLM
from langchain_core.outputs import GenerationChunk

from sprat.ctransformers.hub import AutoModelForCausalLM


class CTransformers(LLM):
    """The fields are arguments of `AutoModelForCausalLM.from_pretrained`."""

    model: str
    model_type: str | None = None
    model_file: str | None = None
    config: dict[str, Any] | None = None
    lib: str | None = None
    client: Any = None

    def model_post_init(self, context: Any, /) -> None:
        super().model_post_init(context)
        self.client = AutoModelForCausalLM.from_pretrained(
            self.model,
            model_type=self.model_type,
            model_file=self.model_file,
            lib=self.lib,
            **self.config or {},
        )

    @property
    def _llm_type(self) -> str:
        return "ctransformers"

    @property
    def _identifying_params(self) -> dict[str, Any]:
        return {
            name: getattr(self, name) for name in ("model", "model_type", "model_file", "config")
        }

    def _stream(
        self,
        prompt: str,
        stop: list[str] | None = None,
        run_manager: CallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> Iterator[GenerationChunk]:
        for piece in self.client(prompt, stop=stop, stream=True, **kwargs):
            chunk = GenerationChunk(text=piece)
            if run_manager is not None:
                run_manager.on_llm_new_token(piece, chunk=chunk)
            yield chunk

    def _call(
        self,
        prompt: str,
        stop: list[str] | None = None,
        run_manager: CallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> str:
        return "".join(chunk.text for chunk in self._stream(prompt, stop, run_manager, **kwargs))
