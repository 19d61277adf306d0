"""The pieces of lab/kit/ against PyTorch, or against trying every possibility."""

import collections
import itertools

import pytest
import torch
import torch.nn.functional as F
from safetensors.torch import load_file, save_file
from support.program import BUILD, output


@pytest.fixture
def check(tmp_path):
    """Runs a piece, and compares its loss and gradients with those of `loss_of(results)`."""
    torch.manual_seed(0)

    def run(piece, loss_of, **tensors):
        save_file(tensors, tmp_path / "in")
        output(piece, tmp_path / "in", tmp_path / "out", program=BUILD / "tests" / "lab_pieces")
        found = load_file(tmp_path / "out")
        leaves = {name: x.requires_grad_() for name, x in tensors.items() if x.is_floating_point()}
        loss = loss_of(found)
        loss.backward()
        torch.testing.assert_close(found["loss"], loss.detach())
        gradients = {f"of {name}": x.grad for name, x in leaves.items() if x.grad is not None}
        torch.testing.assert_close({k: v for k, v in found.items() if k[:3] == "of "}, gradients)
        return found

    return run


def test_a_crf_sums_over_every_path_and_finds_the_best(check):
    start, moves, end, emissions = (torch.randn(s) for s in (3, (3, 3), 3, (3, 5, 3)))
    tags, lengths = torch.randint(3, (3, 5)), torch.tensor([5, 1, 3])

    def score(item, path):
        steps = sum(moves[a, b] for a, b in itertools.pairwise(path))
        return (
            start[path[0]] + emissions[item, range(len(path)), path].sum() + steps + end[path[-1]]
        )

    def paths(length):
        return [list(path) for path in itertools.product(range(3), repeat=length)]

    def loss(_):
        total = 0
        for item, length in enumerate(lengths.tolist()):
            every = torch.stack([score(item, path) for path in paths(length)])
            total += every.logsumexp(0) - score(item, tags[item, :length].tolist())
        return total / 3

    model = {"start": start, "transitions": moves, "end": end}
    found = check("crf", loss, emissions=emissions, tags=tags, lengths=lengths, **model)
    assert found["path"].tolist() == max(paths(5), key=lambda path: score(0, path).item())


def spelling(path):
    return [letter for letter, _ in itertools.groupby(path) if letter != 0]


@pytest.mark.parametrize("target", [[1], [2, 2, 1], [1, 2, 1, 2, 1, 2], []])
def test_ctc(check, target):
    logits, wanted = torch.randn(6, 3) * (1 + len(target)) / 3, torch.tensor(target, dtype=int)

    def loss(_):
        return F.ctc_loss(logits.log_softmax(1), wanted, [6], [len(target)], reduction="sum")

    found = check("ctc", loss, logits=logits, target=wanted)
    chances, totals = logits.detach().softmax(1), collections.Counter()
    for path in itertools.product(range(3), repeat=6):
        totals[tuple(spelling(path))] += chances[range(6), path].prod().item()
    assert tuple(found["beam"].tolist()) == totals.most_common(1)[0][0]
    assert found["greedy"].tolist() == spelling(logits.argmax(1).tolist())


def test_a_sparse_graph_convolves_as_a_dense_one(check):
    x, edges = torch.randn(7, 3), torch.tensor([[0, 1], [1, 0], [1, 4], [2, 2], [5, 1], [4, 5]])
    links = torch.eye(7)
    links[edges[:, 0], edges[:, 1]] = links[edges[:, 1], edges[:, 0]] = 1
    roots = links.sum(1).sqrt()
    check("graph", lambda _: (links / roots / roots[:, None] @ x).sin().sum(), x=x, edges=edges)


def test_skip_gram(check):
    words, contexts, sentences = torch.randn(5, 4), torch.randn(5, 4), ([0, 1, 0, 2, 0], [0, 4])
    places = [(s, i, j) for s in sentences for i, j in itertools.permutations(range(len(s)), 2)]
    pairs = torch.tensor([[s[i], s[j]] for s, i, j in places if abs(i - j) <= 2])

    def loss(found):
        centres = words[pairs[:, 0]]
        noise = contexts[found["negatives"][:, :3]] @ centres[..., None]
        real = (centres * contexts[pairs[:, 1]]).sum(1)
        return -(F.logsigmoid(real).sum() + F.logsigmoid(-noise).sum()) / len(pairs)

    one, other = map(torch.tensor, sentences)
    found = check("skip_gram", loss, words=words, contexts=contexts, one=one, other=other)
    assert found["pairs"].tolist() == pairs.tolist()
    weights = torch.tensor([4.0, 1, 1, 0, 1]) ** 0.75
    drawn = found["negatives"].flatten().bincount() / found["negatives"].numel()
    torch.testing.assert_close(drawn, weights / weights.sum(), rtol=0.04, atol=0)


def test_info_nce_and_search(check):
    a, b = torch.randn(2, 40, 4).unbind()
    a, b = a.clone(), b.clone()

    def loss(_):
        logits, own = F.normalize(a) @ F.normalize(b).T / 0.3, torch.arange(40)
        return (F.cross_entropy(logits, own) + F.cross_entropy(logits.T, own)) / 2

    found = check("retrieval", loss, a=a, b=b)
    order = F.cosine_similarity(a, b[:1]).argsort(descending=True).tolist()
    assert found["exact"].tolist() == found["all_lists"].tolist() == order[:5]
    assert found["one_list"].tolist() == sorted(found["one_list"].tolist(), key=order.index)
    assert 0 < found["compared"] < 20
    rows = a.detach() * torch.arange(4)
    left, sizes, _ = torch.linalg.svd(rows - rows.mean(0), full_matrices=False)
    torch.testing.assert_close(found["plane"].abs(), (left * sizes)[:, :2].abs(), atol=1e-3, rtol=0)


def test_replay_keeps_the_latest_and_the_target_gets_no_gradient(check):
    online, target = torch.randn(2, 6), torch.randn(2, 6)

    def loss(found):
        states = found["states"].long()
        later = target.detach()[:, 5 - states].amax(0) * (states % 3 != 0)
        return F.mse_loss(online[states % 2, states], 0.5 * states + 0.9 * later)

    found = check("replay", loss, online=online, target=target)
    assert set(found["states"].tolist()) == {2, 3, 4, 5}
