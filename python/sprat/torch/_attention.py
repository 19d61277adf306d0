"""nn.MultiheadAttention on flash attention. Its projections stay PyTorch's."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from sprat._errors import ArgumentError
from sprat.torch import _functional
from sprat.torch._layers import Swapped


def _check_masks(
    pairs: Tensor | None, padding: Tensor | None, q: Tensor, keys: int, is_batched: bool
) -> None:
    batch, heads, queries = q.shape[:3]
    for name, mask, wanted in (
        ("attn_mask", pairs, [[queries, keys], [batch * heads, queries, keys]]),
        ("key_padding_mask", padding, [[batch, keys] if is_batched else [keys]]),
    ):
        if mask is not None and list(mask.shape) not in wanted:
            shapes = " or ".join(map(str, wanted))
            raise ArgumentError(f"{name} should be {shapes}, not {list(mask.shape)}")


class SwappedAttention(Swapped, nn.MultiheadAttention):
    def forward(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        key_padding_mask: Tensor | None = None,
        need_weights: bool = True,
        attn_mask: Tensor | None = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Tensor, Tensor | None]:
        dropout = self.dropout if self.training else 0.0
        objection = _functional.objection_to_scores(query, dropout, attn_mask, key_padding_mask)
        is_left = self.is_left_to_pytorch(query, key, value)
        if is_left or _functional.is_left_to_pytorch(self.algorithm, objection):
            options = key_padding_mask, need_weights, attn_mask, average_attn_weights, is_causal
            return super().forward(query, key, value, *options)
        if is_causal and attn_mask is None:
            raise ArgumentError("is_causal only says that attn_mask is causal, so give that too")

        q, k, v = self._heads(query, key, value)
        extra_keys = (self.bias_k is not None) + self.add_zero_attn
        is_causal = is_causal and not need_weights and not extra_keys
        _check_masks(attn_mask, key_padding_mask, q, k.shape[2] - extra_keys, query.dim() == 3)
        mask = self._mask(None if is_causal else attn_mask, key_padding_mask, q, extra_keys)
        mixed = _functional.scaled_dot_product_attention(
            q, k, v, mask, is_causal=is_causal, algorithm=self.algorithm
        )
        rows = mixed.transpose(1, 2).flatten(2)
        rows = rows[0] if query.dim() == 2 else rows if self.batch_first else rows.transpose(0, 1)
        result = functional.linear(rows, self.out_proj.weight, self.out_proj.bias)
        if not need_weights:
            return result, None

        # Flash attention never holds the weights, so they are worked out beside it.
        scores = q @ k.mT * self.head_dim**-0.5
        weights = (scores if mask is None else scores + mask).softmax(-1)
        weights = weights.mean(1) if average_attn_weights else weights
        return result, weights[0] if query.dim() == 2 else weights

    def _heads(self, *inputs: Tensor) -> list[Tensor]:
        """Queries, keys and values as [batch, heads, length, size]."""
        apart = self.q_proj_weight, self.k_proj_weight, self.v_proj_weight
        weights = apart if self.in_proj_weight is None else self.in_proj_weight.chunk(3)
        biases = (None,) * 3 if self.in_proj_bias is None else self.in_proj_bias.chunk(3)
        heads = []
        for index, x in enumerate(inputs):
            rows = functional.linear(x, weights[index], biases[index])
            rows = (
                rows[None] if x.dim() == 2 else rows if self.batch_first else rows.transpose(0, 1)
            )
            learned = (None, self.bias_k, self.bias_v)[index]
            if learned is not None:
                rows = torch.cat([rows, learned.expand(rows.shape[0], 1, -1)], 1)
            if self.add_zero_attn and index > 0:
                rows = functional.pad(rows, (0, 0, 0, 1))
            heads.append(rows.view(*rows.shape[:2], self.num_heads, self.head_dim).transpose(1, 2))
        return heads

    def _mask(
        self, pairs: Tensor | None, padding: Tensor | None, q: Tensor, extra_keys: int
    ) -> Tensor | None:
        mask = None
        if pairs is not None:
            mask = _functional.additive(pairs, True, q.dtype)
            mask = mask.reshape(*q.shape[:2], *mask.shape[1:]) if mask.dim() == 3 else mask
        if padding is not None:
            hidden = _functional.additive(padding, True, q.dtype)[..., None, None, :]
            mask = hidden if mask is None else mask + hidden
        return functional.pad(mask, (0, extra_keys)) if mask is not None and extra_keys else mask
