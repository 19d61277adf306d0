"""A loaded model, and all that can be asked of it."""

# A string is an iterable of strings too, and the first overload that fits is the right one.
# mypy: disable-error-code="overload-overlap"

from __future__ import annotations

import numbers
from collections.abc import Coroutine, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NoReturn, Self, Unpack, overload

from sprat import _checks, _conversation, _native, _options, _waiting
from sprat._errors import ArgumentError
from sprat._options import ChatOptions, GenerationOptions
from sprat._results import AsyncStream, Completion, Stream, completion_of

if TYPE_CHECKING:
    import numpy
    from numpy.typing import NDArray

    Floats = NDArray[numpy.float32]
    Prompt = str | Sequence[int] | NDArray[numpy.integer[Any]]
    Prompts = Iterable[str] | Sequence[Sequence[int]]
    Messages = str | Sequence[Mapping[str, Any]]
    Conversations = Sequence[Sequence[Mapping[str, Any]]]


@dataclass
class _Questions:
    """Requests that have been checked, and whether the caller gave a list of them."""

    model: _native.Model
    requests: list[_native.Request]
    is_batch: bool

    def _shaped(self, deliveries: list[_native.Delivery]) -> Completion | list[Completion]:
        completions = [completion_of(delivery) for delivery in deliveries]
        return completions if self.is_batch else completions[0]

    def answer(self) -> Completion | list[Completion]:
        return self._shaped(_waiting.deliveries(self.model.submit(self.requests, False)))

    async def answer_async(self) -> Completion | list[Completion]:
        tickets = self.model.submit(self.requests, False)
        return self._shaped(await _waiting.deliveries_async(tickets))

    def start_stream(self) -> _native.Ticket:
        if self.is_batch:
            raise ArgumentError("a stream has one answer; start one for each, and they are batched")
        return self.model.submit(self.requests, True)[0]


class Model:
    """What `sprat.load` returns.

    Any number of threads and tasks may use it at once. Their work is batched together, and on a
    CPU each gets just what it would get alone. The start of a recent prompt is not evaluated again.
    """

    def __init__(self, native: _native.Model, name: str) -> None:
        if not isinstance(native, _native.Model):
            raise TypeError("a Model comes from sprat.load()")
        self._native = native
        self._name = name

    @property
    def context(self) -> int:
        """The most tokens in a prompt with its answer, or in a text to embed."""
        return self._native.context

    @property
    def vocabulary_size(self) -> int:
        """How many tokens there are."""
        return self._native.vocabulary

    @property
    def dimensions(self) -> int:
        """How many values an embedding has. 0 for a reranker."""
        return self._native.dimensions

    @property
    def bos(self) -> int | None:
        """The id of the token that begins a text, if there is one."""
        return self._native.bos

    @property
    def eos(self) -> int | None:
        """The id of the token that ends a text, if there is one."""
        return self._native.eos

    @property
    def device(self) -> str:
        """Where it runs, such as "cpu" or "cuda:0"."""
        return self._native.device

    def tokenize(
        self, text: str, *, add_special: bool = True, parse_special: bool = True
    ) -> list[int]:
        """The ids of a text's tokens.

        Args:
            add_special: Adds what the model expects around a text, such as BOS.
            parse_special: Takes the name of a special token in the text for that token.
        """
        checked = _checks.text(text, "text")
        return self._native.tokenize(checked, bool(add_special), bool(parse_special))

    def detokenize(self, tokens: Iterable[int], *, skip_special: bool = False) -> str:
        """The text of some tokens. Special ones, such as BOS, are spelled out unless skipped."""
        ids = _checks.tokens(tokens, "tokens")
        if skip_special:
            ids = [token for token in ids if not self._native.is_special(token)]
        return self._native.detokenize(ids)

    def token_bytes(self, token: int) -> bytes:
        """What one token adds to running text, which may be part of a character."""
        return self._native.piece(_checks.integer(token, "token", bits=31))

    @overload
    def generate(
        self, prompt: Prompt, *, stream: Literal[True], **options: Unpack[GenerationOptions]
    ) -> Stream: ...
    @overload
    def generate(
        self, prompt: Prompt, *, stream: Literal[False] = ..., **options: Unpack[GenerationOptions]
    ) -> Completion: ...
    @overload
    def generate(
        self, prompt: Prompts, *, stream: Literal[False] = ..., **options: Unpack[GenerationOptions]
    ) -> list[Completion]: ...
    @overload
    def generate(
        self, prompt: Prompt, *, stream: bool, **options: Unpack[GenerationOptions]
    ) -> Completion | Stream: ...
    def generate(
        self, prompt: Prompt | Prompts, *, stream: bool = False, **options: Any
    ) -> Completion | list[Completion] | Stream:
        """Continues a text or a list of token ids, with no chat template.

        A list of prompts is one batch, and gives a list. A setting of sampling that is left out is
        the model's own.

        Args:
            stream: Returns at once, with a `Stream` of the text's pieces.
            max_tokens: By default, until the context is full.
            temperature: 0 always takes the likeliest token.
            top_k: Keeps so many of the likeliest tokens; 0 keeps all.
            top_p: Keeps the fewest tokens whose probabilities add up to this.
            min_p: Keeps tokens at least this share as likely as the likeliest.
            repetition_penalty: Above 1, discourages the tokens of the prompt and the output.
            presence_penalty: Is taken from the logit of any token that was output.
            frequency_penalty: The same, for each time that it was output.
            logit_bias: A number from -100 to 100 to add, by token id.
            seed: The same seed and prompt give the same answer. By default, random.
            stop: The text ends before this string, or before the first of these.
            ignore_eos: Goes on past the model's end tokens.
            logprobs: Fills `Completion.logprobs`.
            schema: The text must fit this JSON Schema: a dict, its text, or a Pydantic model.
        """
        questions = self._continuations(prompt, options)
        return Stream(questions.start_stream(), self._native) if stream else questions.answer()

    @overload
    def chat(
        self, messages: Messages, *, stream: Literal[True], **options: Unpack[ChatOptions]
    ) -> Stream: ...
    @overload
    def chat(
        self, messages: Messages, *, stream: Literal[False] = ..., **options: Unpack[ChatOptions]
    ) -> Completion: ...
    @overload
    def chat(
        self,
        messages: Conversations,
        *,
        stream: Literal[False] = ...,
        **options: Unpack[ChatOptions],
    ) -> list[Completion]: ...
    @overload
    def chat(
        self, messages: Messages, *, stream: bool, **options: Unpack[ChatOptions]
    ) -> Completion | Stream: ...
    def chat(
        self, messages: Messages | Conversations, *, stream: bool = False, **options: Any
    ) -> Completion | list[Completion] | Stream:
        """Replies to a conversation, through the model's chat template.

        Messages are dicts with `role` and `content`, as in OpenAI's API; a string is one message
        from the user. A list of conversations is one batch, and gives a list. It takes the keywords
        of `generate`, and these:

        Args:
            tools: Functions that the model may call: dicts with `name`, `description` and
                `parameters`, bare or wrapped as in OpenAI's API.
            tool_choice: "auto", "none", "required", or the name of the tool to call.
            parallel_tool_calls: If false, a reply has at most one call.
            chat_template_kwargs: More variables for the template, such as `enable_thinking`.
        """
        questions = self._replies(messages, options)
        return Stream(questions.start_stream(), self._native) if stream else questions.answer()

    @overload
    def agenerate(
        self, prompt: Prompt, *, stream: Literal[True], **options: Unpack[GenerationOptions]
    ) -> AsyncStream: ...
    @overload
    def agenerate(
        self, prompt: Prompt, *, stream: Literal[False] = ..., **options: Unpack[GenerationOptions]
    ) -> Coroutine[Any, Any, Completion]: ...
    @overload
    def agenerate(
        self, prompt: Prompts, *, stream: Literal[False] = ..., **options: Unpack[GenerationOptions]
    ) -> Coroutine[Any, Any, list[Completion]]: ...
    @overload
    def agenerate(
        self, prompt: Prompt, *, stream: bool, **options: Unpack[GenerationOptions]
    ) -> Coroutine[Any, Any, Completion] | AsyncStream: ...
    def agenerate(
        self, prompt: Prompt | Prompts, *, stream: bool = False, **options: Any
    ) -> Coroutine[Any, Any, Completion | list[Completion]] | AsyncStream:
        """`generate` for asyncio: `await` it, or with `stream=True` use `async for`."""
        questions = self._continuations(prompt, options)
        if stream:
            return AsyncStream(questions.start_stream(), self._native)
        return questions.answer_async()

    @overload
    def achat(
        self, messages: Messages, *, stream: Literal[True], **options: Unpack[ChatOptions]
    ) -> AsyncStream: ...
    @overload
    def achat(
        self, messages: Messages, *, stream: Literal[False] = ..., **options: Unpack[ChatOptions]
    ) -> Coroutine[Any, Any, Completion]: ...
    @overload
    def achat(
        self,
        messages: Conversations,
        *,
        stream: Literal[False] = ...,
        **options: Unpack[ChatOptions],
    ) -> Coroutine[Any, Any, list[Completion]]: ...
    @overload
    def achat(
        self, messages: Messages, *, stream: bool, **options: Unpack[ChatOptions]
    ) -> Coroutine[Any, Any, Completion] | AsyncStream: ...
    def achat(
        self, messages: Messages | Conversations, *, stream: bool = False, **options: Any
    ) -> Coroutine[Any, Any, Completion | list[Completion]] | AsyncStream:
        """`chat` for asyncio: `await` it, or with `stream=True` use `async for`."""
        questions = self._replies(messages, options)
        if stream:
            return AsyncStream(questions.start_stream(), self._native)
        return questions.answer_async()

    def logits(self, tokens: Prompt) -> Floats:
        """[tokens, vocabulary_size]: row i scores what follows token i. It takes a text too."""
        [delivery] = _waiting.deliveries(self._start_logits(tokens))
        return delivery.take_logits().reshape(delivery.prompt_tokens, -1)

    async def alogits(self, tokens: Prompt) -> Floats:
        """`logits` for asyncio."""
        [delivery] = await _waiting.deliveries_async(self._start_logits(tokens))
        return delivery.take_logits().reshape(delivery.prompt_tokens, -1)

    def embed(self, texts: str | Iterable[str], *, truncate: bool = False) -> Floats:
        """[texts, dimensions], or [dimensions] for one string.

        An embedding model pools and normalises as its own files say. From a model that generates
        text, a vector is the state of the last token, at unit length.

        Args:
            truncate: Cuts a text that is longer than the context, which is otherwise an error.
        """
        if self._native.generates:
            values = _joined(_waiting.deliveries(self._start_embedding(texts, truncate)))
        else:
            values = _encoded(self._native, self._encoding(texts, truncate))
        return values if isinstance(texts, str) else values.reshape(-1, self._native.dimensions)

    async def aembed(self, texts: str | Iterable[str], *, truncate: bool = False) -> Floats:
        """`embed` for asyncio."""
        if self._native.generates:
            tickets = self._start_embedding(texts, truncate)
            values = _joined(await _waiting.deliveries_async(tickets))
        else:
            values = await _encoded_async(self._native, self._encoding(texts, truncate))
        return values if isinstance(texts, str) else values.reshape(-1, self._native.dimensions)

    def rerank(self, query: str, texts: Iterable[str], *, truncate: bool = False) -> Floats:
        """A reranker's score for each text, in their order. Higher is better."""
        return _encoded(self._native, self._encoding(texts, truncate, _checks.text(query, "query")))

    async def arerank(self, query: str, texts: Iterable[str], *, truncate: bool = False) -> Floats:
        """`rerank` for asyncio."""
        return await _encoded_async(
            self._native, self._encoding(texts, truncate, _checks.text(query, "query"))
        )

    def close(self) -> None:
        """Cancels all its work and frees its memory. `with` calls this."""
        self._native.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<sprat.Model {self._name!r}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Model cannot be pickled or copied; call sprat.load() in each process")

    def _tokens_of(self, prompt: object, name: str) -> list[int]:
        if isinstance(prompt, str):
            return self.tokenize(_checks.text(prompt, name))
        return _checks.tokens(_checks.items(prompt, name, "a string or a list of token ids"), name)

    def _continuations(self, prompt: object, options: Mapping[str, Any]) -> _Questions:
        _options.expect_known(options, GenerationOptions.__optional_keys__)
        answer = _options.answer_options(self._native, options)
        if not isinstance(prompt, str):
            prompt = _checks.items(prompt, "prompt", "a string, token ids, or a list of either")
        if isinstance(prompt, str) or (prompt and isinstance(prompt[0], numbers.Number)):
            requests = self._native.continuations([self._tokens_of(prompt, "prompt")], answer)
            return _Questions(self._native, requests, is_batch=False)
        prompts = [self._tokens_of(each, f"prompt[{i}]") for i, each in enumerate(prompt)]
        return _Questions(self._native, self._native.continuations(prompts, answer), is_batch=True)

    def _replies(self, messages: object, options: Mapping[str, Any]) -> _Questions:
        _options.expect_known(options, ChatOptions.__optional_keys__)
        answer = _options.answer_options(self._native, options)
        if isinstance(messages, str):
            messages = [{"role": "user", "content": messages}]
        listed = _checks.items(messages, "messages", "a list of messages")
        is_batch = bool(listed) and isinstance(listed[0], list | tuple)
        named = (
            {f"messages[{i}]": each for i, each in enumerate(listed)}
            if is_batch
            else {"messages": listed}
        )
        requests = [
            _conversation.reply_request(
                self._native, _checks.items(each, name), name, options, answer
            )
            for name, each in named.items()
        ]
        return _Questions(self._native, requests, is_batch)

    def _start_logits(self, prompt: object) -> list[_native.Ticket]:
        tokens = self._tokens_of(prompt, "tokens")
        return self._native.submit([self._native.evaluation(tokens, len(tokens), False)], False)

    def _start_embedding(self, texts: object, truncate: bool) -> list[_native.Ticket]:
        return self._native.submit(self._native.embeddings(_listed(texts), bool(truncate)), False)

    def _encoding(
        self, texts: object, truncate: bool, query: str | None = None
    ) -> _native.Encoding:
        return self._native.encoding(_listed(texts), bool(truncate), query)


def _listed(texts: object) -> list[str]:
    return _checks.texts([texts] if isinstance(texts, str) else texts, "texts")


def _joined(deliveries: list[_native.Delivery]) -> Floats:
    import numpy

    return numpy.array([delivery.take_hidden() for delivery in deliveries], numpy.float32).ravel()


def _encoded(model: _native.Model, encoding: _native.Encoding) -> Floats:
    while encoding.advance():
        model.expect_open()
    return encoding.take_values()


async def _encoded_async(model: _native.Model, encoding: _native.Encoding) -> Floats:
    import asyncio

    while await asyncio.to_thread(encoding.advance):
        model.expect_open()
    return encoding.take_values()
