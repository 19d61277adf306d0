"""Threads, asyncio, cancelling, forking and exiting.

An answer of `ENDLESS` would take about a minute. With one place for answers, another call can
return before then only if it was cancelled.
"""

import asyncio
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from support.encoders import TEXTS, save_cross_encoder, save_encoder
from support.package import python_output, start_python
from support.repositories import TINY, contents

import sprat

ENDLESS = {"ignore_eos": True, "logit_bias": {70: 100}}
PROMPTS = [f"Prompt number {number}" * (1 + number % 3) for number in range(8)]
OPTIONS = {"max_tokens": 40, "seed": 5}


@pytest.fixture
def narrow(roomy_llama):
    with sprat.load(roomy_llama, parallel=1) as model:
        yield model


@pytest.fixture
def interruptible():
    """A shell's background jobs ignore SIGINT, and so would their children."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def expect_idle(model):
    with ThreadPoolExecutor(1) as waiter:
        try:
            waiter.submit(model.generate, "b", max_tokens=1).result(timeout=15)
        except TimeoutError:
            model.close()
            raise


def test_threads_get_their_serial_results(model):
    def work(prompt):
        pieces = "".join(model.chat(prompt, stream=True, **OPTIONS))
        arrays = model.logits(prompt).tobytes(), model.embed(prompt).tobytes()
        return model.generate(prompt, logprobs=True, **OPTIONS), pieces, arrays

    with ThreadPoolExecutor(8) as threads:
        together = list(threads.map(work, PROMPTS * 4))
    assert together == list(map(work, PROMPTS)) * 4


def test_a_call_joins_those_that_are_running(roomy_llama):
    with sprat.load(roomy_llama) as model:
        alone = model.generate("a", **OPTIONS)
        with model.generate("b", stream=True, **ENDLESS) as endless:
            next(endless)
            assert model.generate("a", **OPTIONS) == alone
            assert next(endless)


def test_a_stream_that_is_dropped_or_closed_stops(narrow):
    for _ in narrow.generate("a", stream=True, **ENDLESS):
        break
    expect_idle(narrow)
    narrow.generate("a", stream=True, **ENDLESS)
    expect_idle(narrow)
    with narrow.generate("a", stream=True, **ENDLESS) as stream:
        next(stream)
    expect_idle(narrow)
    assert (list(stream), stream.completion) == ([], None)


@pytest.mark.usefixtures("interruptible")
@pytest.mark.parametrize("streams", [False, True])
def test_ctrl_c_stops_the_work(narrow, streams):
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt) as kept:
        list(narrow.generate("a" if streams else ["a", "b"], stream=streams, **ENDLESS))
    expect_idle(narrow)
    assert kept.traceback


@pytest.mark.usefixtures("interruptible")
def test_ctrl_c_stops_a_download(hub, tiny_llama):
    hub.publish(TINY, contents(tiny_llama))
    reached, resume = threading.Event(), threading.Event()
    hub.fault("/cdn/", lambda reply: reached.set() or replace(reply, cut=1000, resume=resume))
    process = start_python(f"import sprat; sprat.load('{TINY}')")
    assert reached.wait(60)
    process.send_signal(signal.SIGINT)
    resume.set()
    assert process.communicate(timeout=60)[1].rstrip().endswith("KeyboardInterrupt")
    assert not list(hub.cache.rglob("model.safetensors"))


def test_closing_ends_every_call(narrow):
    stream = narrow.generate("a", stream=True, **ENDLESS)
    next(stream)
    with ThreadPoolExecutor(1) as thread:
        waiting = thread.submit(narrow.generate, "b")
        narrow.close()
        for call in (waiting.result, lambda: list(stream), lambda: narrow.tokenize("a")):
            with pytest.raises(ValueError, match="closed"):
                call()


def test_closing_stops_an_encoder(tmp_path, monkeypatch):
    embedder, pieces = sprat.load(save_encoder(tmp_path, "bert")), []

    async def compute_then_close(advance):
        pieces.append(advance())
        embedder.close()
        return pieces[-1]

    monkeypatch.setattr(asyncio, "to_thread", compute_then_close)
    with pytest.raises(ValueError, match="closed"):
        asyncio.run(embedder.aembed(["a b c d e f g h"] * 1000 * sprat.thread_count()))
    assert pieces == [True]


def test_a_stream_has_one_reader_at_a_time(narrow):
    async def main():
        with narrow.generate("a", stream=True, **ENDLESS):
            queued = narrow.agenerate("b", stream=True, **ENDLESS)
            first = asyncio.ensure_future(anext(queued))
            await asyncio.sleep(0)
            with pytest.raises(ValueError, match="being read"):
                await anext(queued)
        assert await first

    asyncio.run(main())


def test_a_stream_keeps_its_model(tiny_llama, model):
    stream = sprat.load(tiny_llama, quant="none", kv="f32").generate("a", stream=True, **OPTIONS)
    assert "".join(stream) == model.generate("a", **OPTIONS).text


def test_asyncio_gives_the_same(model, tmp_path):
    embedder = sprat.load(save_encoder(tmp_path / "a", "bert"))
    reranker = sprat.load(save_cross_encoder(tmp_path / "b", "bert"))

    async def main():
        # More than a process has descriptors.
        many = await asyncio.gather(
            *(model.agenerate(p, max_tokens=2, seed=1) for p in PROMPTS * 150)
        )
        assert many == model.generate(PROMPTS, max_tokens=2, seed=1) * 150
        assert await model.agenerate(PROMPTS, **OPTIONS) == model.generate(PROMPTS, **OPTIONS)
        whole = await model.achat("Hi", **OPTIONS)
        assert whole == model.chat("Hi", **OPTIONS)
        for stream in (
            model.achat("Hi", stream=True, **OPTIONS),
            await model.achat("Hi", stream=True, **OPTIONS),
        ):
            assert "".join([piece async for piece in stream]) == whole.text
            assert stream.completion == whole
        assert np.array_equal(await model.alogits("abc"), model.logits("abc"))
        for each in (model, embedder):
            assert np.array_equal(await each.aembed(TEXTS[:2]), each.embed(TEXTS[:2]))
        assert np.array_equal(await reranker.arerank("a", TEXTS), reranker.rerank("a", TEXTS))

    before = len(os.listdir("/proc/self/fd"))
    asyncio.run(main())
    assert len(os.listdir("/proc/self/fd")) <= before


def test_a_cancelled_task_stops(narrow):
    async def read_all():
        async for _ in narrow.agenerate("a", stream=True, **ENDLESS):
            pass

    for start in (lambda: narrow.agenerate("a", **ENDLESS), read_all):
        with pytest.raises(TimeoutError) as kept:
            asyncio.run(asyncio.wait_for(start(), 0.05))
        expect_idle(narrow)
        assert kept.traceback


FORKING = """
import multiprocessing, sys, sprat
model = sprat.load(sys.argv[1])
def work(prompt):
    return model.generate(prompt, max_tokens=20, seed=1)
prompts = ["a", "bc", "def"]
expected = list(map(work, prompts))
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map_async(work, prompts).get(30) == expected == list(map(work, prompts)))
"""


def test_a_child_of_fork_uses_its_parents_model(tiny_llama):
    assert python_output(FORKING, tiny_llama) == "True\n"


LEAVING = f"""
import sys, threading, numpy, sprat
model = sprat.load(sys.argv[1])
def multiply(x=numpy.ones((64, 64), "f")):
    while True:
        sprat.ops.gemm(x, x)
def tokenize():
    while True:
        model.tokenize("a" * 1000)
threading.excepthook = lambda _: None
sprat.ops
for work in (multiply, tokenize, lambda: model.generate("a", **{ENDLESS})):
    threading.Thread(target=work, daemon=True).start()
stream = model.generate("b", stream=True, **{ENDLESS})
print(bool(next(stream)))
"""


def test_a_program_may_exit_with_work_under_way(roomy_llama):
    for _ in range(3):
        assert python_output(LEAVING, roomy_llama) == "True\n"
