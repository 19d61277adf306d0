"""Attention and the blocks of a transformer.

A mask of booleans is true where a key is hidden, and one of floats is added to the scores.
`is_causal` needs no mask beside it. Inputs are [length, batch, width], or with `batch_first`
[batch, length, width], or [length, width].
"""

from typing import Any

from sprat import _checks, _native
from sprat._tensor import Tensor, native, optional, sizes_of, wrap
from sprat.nn._compiled import Compiled, Twin
from sprat.nn._layers import Activation, LayerNorm, Linear
from sprat.nn._module import Parameter


class _Sequences(Compiled[Twin]):
    batch_first = True

    def _swapped(self, x: _native.Tensor) -> _native.Tensor:
        """Between the caller's order and that of C++, in which the batch is first."""
        return x if self.batch_first or len(x.shape) != 3 else x.transpose(0, 1)


class MultiheadAttention(_Sequences[_native.MultiheadAttention]):
    """With `need_weights=False`, and unless dropout is on, memory is linear in the length."""

    _own_parameters = ("in_proj_weight", "in_proj_bias")
    _settings = ("dropout", "num_heads")
    in_proj_weight: Parameter
    in_proj_bias: Parameter | None

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0,
        bias: bool = True,
        *,
        batch_first: bool = False,
    ) -> None:
        width, heads = sizes_of([[embed_dim, num_heads]])
        rate = _checks.number(dropout, "dropout")
        self._adopt(_native.MultiheadAttention(width, heads, rate, bool(bias)))
        self.batch_first = bool(batch_first)

    def _adopt(self, twin: _native.MultiheadAttention) -> None:
        super()._adopt(twin)
        self.out_proj = Linear._of(twin.out_proj)

    def _masks(
        self, is_causal: bool, mask: Tensor | None, padding: Tensor | None
    ) -> _native.AttentionMasks:
        held = optional(mask, "a mask")
        if mask is not None and mask.ndim == 3:  # [batch * heads, queries, keys]
            held = held.reshape([-1, self._twin.num_heads, *mask.shape[1:]])
        return _native.AttentionMasks(bool(is_causal), held, optional(padding, "a padding mask"))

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
        """Gives the output, and the weights as they are before dropout."""
        q, k, v = (self._swapped(native(each)) for each in (query, key, value))
        masks = self._masks(is_causal, attn_mask, key_padding_mask)
        twin = self._lent()
        output = wrap(self._swapped(twin.attend(q, k, v, masks)))
        if not need_weights:
            return output, None
        weights = wrap(twin.weights(q, k, masks))
        return output, weights.mean(-3) if average_attn_weights else weights


class _Block(_Sequences[Any]):
    _twin_class: type[Any]
    _settings = ("activation", "dropout", "dropout1", "dropout2", "dropout3", "norm_first")

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: Activation = "relu",
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        bias: bool = True,
    ) -> None:
        self.batch_first = bool(batch_first)
        self._adopt(
            self._twin_class(
                *sizes_of([[d_model, nhead, dim_feedforward]]),
                _checks.number(dropout, "dropout"),
                _checks.text(activation, "activation"),
                _checks.number(layer_norm_eps, "layer_norm_eps"),
                bool(norm_first),
                bool(bias),
            )
        )

    def _attention(self, twin: _native.MultiheadAttention) -> MultiheadAttention:
        made = MultiheadAttention._of(twin)
        made.batch_first = self.batch_first
        return made


class TransformerEncoderLayer(_Block):
    """Self-attention, and then a feed-forward part. With `is_causal`, the block of a GPT."""

    _twin_class = _native.TransformerEncoderLayer

    def _adopt(self, twin: _native.TransformerEncoderLayer) -> None:
        super()._adopt(twin)
        self.self_attn = self._attention(twin.self_attn)
        self.linear1, self.linear2 = map(Linear._of, (twin.linear1, twin.linear2))
        self.norm1, self.norm2 = map(LayerNorm._of, (twin.norm1, twin.norm2))

    def forward(
        self,
        src: Tensor,
        src_mask: Tensor | None = None,
        src_key_padding_mask: Tensor | None = None,
        is_causal: bool = False,
    ) -> Tensor:
        masks = self.self_attn._masks(is_causal, src_mask, src_key_padding_mask)
        return wrap(self._swapped(self._lent().encode(self._swapped(native(src)), masks)))


class TransformerDecoderLayer(_Block):
    """Self-attention, attention to an encoder's output, and then a feed-forward part."""

    _twin_class = _native.TransformerDecoderLayer

    def _adopt(self, twin: _native.TransformerDecoderLayer) -> None:
        super()._adopt(twin)
        self.self_attn = self._attention(twin.self_attn)
        self.multihead_attn = self._attention(twin.multihead_attn)
        self.linear1, self.linear2 = map(Linear._of, (twin.linear1, twin.linear2))
        self.norm1, self.norm2, self.norm3 = map(
            LayerNorm._of, (twin.norm1, twin.norm2, twin.norm3)
        )

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        tgt_key_padding_mask: Tensor | None = None,
        memory_key_padding_mask: Tensor | None = None,
        tgt_is_causal: bool = False,
        memory_is_causal: bool = False,
    ) -> Tensor:
        inputs = (self._swapped(native(each)) for each in (tgt, memory))
        own = self.self_attn._masks(tgt_is_causal, tgt_mask, tgt_key_padding_mask)
        other = self.multihead_attn._masks(memory_is_causal, memory_mask, memory_key_padding_mask)
        return wrap(self._swapped(self._lent().decode(*inputs, own, other)))
