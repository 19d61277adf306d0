"""A model with one context, which is evaluated and sampled from step by step."""

import codecs
import itertools
import numbers
import os
import warnings
from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy

from sprat import _checks, _loading, _native, _waiting
from sprat._errors import ArgumentError
from sprat.ctransformers._opening import open_model
from sprat.ctransformers.utils import Vector


@dataclass
class Config:
    """The settings of loading, and what each call takes for an argument that is left at None."""

    top_k: int = 40
    top_p: float = 0.95
    temperature: float = 0.8
    repetition_penalty: float = 1.1
    last_n_tokens: int = 64
    """How many recent tokens are penalised; all if it is negative."""
    seed: int = -1
    """Random if it is negative."""
    batch_size: int = 8
    """Has no effect: no result depends on it, and sprat takes whole prompts."""
    threads: int = -1
    """If positive, it is set for the whole process."""
    max_new_tokens: int = 256
    stop: Sequence[str] | None = None
    stream: bool = False
    reset: bool = True
    """Whether a prompt replaces the context, or continues it."""
    context_length: int = -1
    """The model's full length if it is negative."""
    gpu_layers: int = 0
    mmap: bool = True
    """Has no effect: weights are packed while they are loaded."""
    mlock: bool = False


class LLM:
    """A model and its context. One thread at a time may use it."""

    def __init__(
        self,
        model_path: str | os.PathLike[str],
        model_type: str | None = None,
        *,
        config: Config | None = None,
        lib: str | None = None,
    ) -> None:
        """Loads a file, or a folder of safetensors.

        Args:
            model_type: The family, which only GGUF files and folders say themselves.
            lib: Is checked, and has no effect: sprat chooses its kernels as it runs.
        """
        self._model_path = os.fsdecode(model_path)
        self._config = config = config or Config()
        self._opened = open_model(
            self._model_path,
            model_type,
            lib,
            _checks.integer(config.context_length, "context_length"),
            _checks.integer(config.gpu_layers, "gpu_layers"),
            bool(config.mlock),
        )
        self._model = self._opened.model
        self._end_tokens = frozenset(self._model.end_tokens)
        self._context: list[int] = []
        # What the logits follow. The context may since have been cut back.
        self._evaluated: list[int] = []
        self._hidden: Vector | None = None
        self._logits = numpy.zeros(self._model.vocabulary, numpy.float32)

    @property
    def model_path(self) -> str:
        return self._model_path

    @property
    def model_type(self) -> str:
        """As it was given, or a GGUF file's architecture."""
        return self._opened.model_type

    @property
    def config(self) -> Config:
        return self._config

    @property
    def eos_token_id(self) -> int:
        return self._model.eos or 0

    @property
    def bos_token_id(self) -> int:
        bos = self._model.bos
        return self.eos_token_id if bos is None else bos

    @property
    def pad_token_id(self) -> int:
        return self.eos_token_id

    @property
    def vocab_size(self) -> int:
        return self._model.vocabulary

    @property
    def context_length(self) -> int:
        return self._model.context

    @property
    def logits(self) -> Vector:
        """Those after the last token that was evaluated. Changing them changes `sample`."""
        return Vector(self._logits if self._evaluated else self._logits[:0])

    @property
    def embeddings(self) -> Vector:
        """The final hidden state of that token."""
        if not self._evaluated:
            return Vector(self._logits[:0])
        if self._hidden is None:
            self._hidden = Vector(self._evaluate([self._evaluated], hidden=True)[0].take_hidden())
        return self._hidden

    def tokenize(self, text: str, add_bos_token: bool | None = None) -> list[int]:
        """By default, BOS is added for Llama. The GPT families never get one."""
        opened = self._opened
        tokens = self._model.tokenize(_checks.text(text, "text"), False, opened.parses_special)
        adds_bos = opened.adds_bos if add_bos_token is None else add_bos_token
        return [self.bos_token_id, *tokens] if adds_bos and not opened.is_plain else tokens

    def detokenize(self, tokens: int | Iterable[int], decode: bool = True) -> Any:
        """A string without any broken characters, or bytes if `decode` is false."""
        is_one = isinstance(tokens, numbers.Integral) or getattr(tokens, "ndim", None) == 0
        ids = _checks.tokens([tokens] if is_one else tokens, "tokens")
        joined = b"".join(map(self._piece, ids))
        if not decode:
            return joined
        text = joined.decode(errors="ignore")
        return text.removeprefix(" ") if ids[:1] == [self.bos_token_id] else text

    def is_eos_token(self, token: int) -> bool:
        return _checks.integer(token, "token") in self._end_tokens

    def eval(
        self, tokens: Iterable[int], *, batch_size: int | None = None, threads: int | None = None
    ) -> None:
        """Appends tokens to the context. If they do not fit, nothing changes and it raises."""
        added = _checks.tokens(tokens, "tokens")
        if added:
            context = self._context + added
            self._logits[:] = self._evaluate([context], threads=threads)[0].take_logits()
            self._context, self._evaluated, self._hidden = context, context.copy(), None

    def sample(
        self,
        *,
        top_k: int | None = None,
        top_p: float | None = None,
        temperature: float | None = None,
        repetition_penalty: float | None = None,
        last_n_tokens: int | None = None,
        seed: int | None = None,
    ) -> int:
        """Draws a token from `logits`, or gives the end token if there are none."""
        sampling = _native.Sampling()
        sampling.top_k = max(0, self._integer("top_k", top_k))
        sampling.top_p = min(max(self._number("top_p", top_p), 0), 1)
        sampling.temperature = max(self._number("temperature", temperature), 0)
        sampling.temperature_last = self._opened.temperature_last
        sampling.repetition_penalty = self._number("repetition_penalty", repetition_penalty)
        seed = self._integer("seed", seed)
        sampling.seed = seed if seed >= 0 else int.from_bytes(os.urandom(8))
        window = self._integer("last_n_tokens", last_n_tokens)
        if not self._evaluated:
            return self.eos_token_id
        length = len(self._context)
        recent = self._context[max(0, length - window) :] if window >= 0 else self._context
        return sampling.sample(self._logits, recent, length - 1)

    def reset(self) -> None:
        """Deprecated: `reset=True`, the default of every call, does it and keeps the cache."""
        warnings.warn("LLM.reset() is deprecated; pass reset=True", FutureWarning, stacklevel=2)
        self._context, self._evaluated = [], []

    def prepare_inputs_for_generation(
        self, tokens: Iterable[int], *, reset: bool | None = None
    ) -> list[int]:
        """With `reset`, cuts the context back to the start that it shares with `tokens`.

        Returns:
            The tokens that are left to evaluate: at least the last.
        """
        ids = _checks.tokens(tokens, "tokens")
        if not self._setting("reset", reset):
            return ids
        pairs = zip(ids[:-1], self._context, strict=False)
        shared = sum(1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs))
        del self._context[shared:]
        if not ids:
            self._evaluated = []
        return ids[shared:]

    def generate(
        self,
        tokens: Iterable[int],
        *,
        top_k: int | None = None,
        top_p: float | None = None,
        temperature: float | None = None,
        repetition_penalty: float | None = None,
        last_n_tokens: int | None = None,
        seed: int | None = None,
        batch_size: int | None = None,
        threads: int | None = None,
        reset: bool | None = None,
    ) -> Generator[int, None, None]:
        """Yields tokens until an end token, which it does not yield, or until the context is full.

        Each has been evaluated by then, so `logits` are those of the next.
        """
        self._take_prompt(tokens, self._setting("reset", reset), threads, room=1)
        while len(self._context) < self.context_length:
            token = self.sample(
                top_k=top_k,
                top_p=top_p,
                temperature=temperature,
                repetition_penalty=repetition_penalty,
                last_n_tokens=last_n_tokens,
                seed=seed,
            )
            self.eval([token], threads=threads)
            if self.is_eos_token(token):
                return
            yield token

    def __call__(
        self,
        prompt: str,
        *,
        max_new_tokens: int | None = None,
        top_k: int | None = None,
        top_p: float | None = None,
        temperature: float | None = None,
        repetition_penalty: float | None = None,
        last_n_tokens: int | None = None,
        seed: int | None = None,
        batch_size: int | None = None,
        threads: int | None = None,
        stop: str | Sequence[str] | None = None,
        stream: bool | None = None,
        reset: bool | None = None,
    ) -> Any:
        """The continuation of a prompt: a string, or with `stream` a generator of its pieces."""
        tokens = self.generate(
            self.tokenize(prompt),
            top_k=top_k,
            top_p=top_p,
            temperature=temperature,
            repetition_penalty=repetition_penalty,
            last_n_tokens=last_n_tokens,
            seed=seed,
            threads=threads,
            reset=reset,
        )
        most = int(min(max(self._number("max_new_tokens", max_new_tokens), 0), self.context_length))
        given = self._setting("stop", stop) or []
        stops = _checks.texts([given] if isinstance(given, str) else given, "stop")
        pieces = self._pieces(itertools.islice(tokens, most), [each for each in stops if each])
        return pieces if self._setting("stream", stream) else "".join(pieces)

    def embed(
        self,
        input: str | Iterable[int],
        *,
        batch_size: int | None = None,
        threads: int | None = None,
    ) -> list[float]:
        """Makes a text or some tokens the context, and returns its `embeddings`."""
        tokens = self.tokenize(input) if isinstance(input, str) else input
        self._take_prompt(tokens, True, threads, room=0)
        return list(self.embeddings)

    def _take_prompt(
        self, tokens: Iterable[int], reset: bool, threads: int | None, room: int
    ) -> None:
        """Changes nothing unless it leaves `room` for so many more."""
        ids = _checks.tokens(tokens, "tokens")
        length = len(ids) + (0 if reset else len(self._context))
        if length + room > self.context_length:
            raise ArgumentError(
                f"{length} tokens leave no room in a context of {self.context_length}"
            )
        self.eval(self.prepare_inputs_for_generation(ids, reset=reset), threads=threads)

    def _setting(self, name: str, given: Any) -> Any:
        return getattr(self._config, name) if given is None else given

    def _integer(self, name: str, given: int | None) -> int:
        return _checks.integer(self._setting(name, given), name)

    def _number(self, name: str, given: float | None) -> float:
        return _checks.number(self._setting(name, given), name)

    def _piece(self, token: int) -> bytes:
        if not 0 <= token < self.vocab_size:
            return b""
        is_silent = not self._opened.is_plain and self._model.is_special(token)
        return b"" if is_silent else self._model.piece(token)

    def _pieces(self, tokens: Iterable[int], stops: list[str]) -> Generator[str, None, None]:
        decoder = codecs.getincrementaldecoder("utf-8")(errors="ignore")
        stream = _native.TextStream(stops)
        for token in tokens:
            if text := stream.push(decoder.decode(self.detokenize([token], decode=False))):
                yield text
            if stream.stopped:
                return
        if text := stream.finish():
            yield text

    def _evaluate(
        self, contexts: list[list[int]], *, hidden: bool = False, threads: int | None = None
    ) -> list[_native.Delivery]:
        """Takes whole contexts, as one batch. The engine finds what it has of them already."""
        count = self._integer("threads", threads)
        if count > 0 and count != _loading.thread_count():
            _loading.set_thread_count(count)
        requests = [self._model.evaluation(context, 1, hidden) for context in contexts]
        return _waiting.deliveries(self._model.submit(requests, False))
