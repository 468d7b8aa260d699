"""Self-attention within square regions of a map, and between the regions that suit each other."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from ultralytics.nn.modules import Conv

from skysift.networks.blocks.grafting import zero_conv

HEAD_CHANNELS = 32
# Added to the logit of padding. Finite, so that half precision gives no NaN.
UNSEEN = -1e4


class WindowAttention(nn.Module):
    """Each cell attends to its own region of `side` x `side` cells. It is residual and starts as a no-op."""

    def __init__(self, channels: int, side: int = 8) -> None:
        super().__init__()
        self.channels, self.side, self.heads = channels, side, max(1, channels // HEAD_CHANNELS)
        self.qkv, self.project = Conv(channels, 3 * channels, act=False), zero_conv(channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.project(self.mix(*self.qkv(x).split(self.channels, 1)))

    def mix(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        rows, columns = queries.shape[2:]
        q, k, v, real = (self._regions(x) for x in (queries, keys, values, torch.ones_like(keys[:, :1])))
        k, v, real = self.seen(q, k, v, real)
        unseen = ((1 - real) * UNSEEN).flatten(0, 1).transpose(1, 2)[:, None]
        mixed = F.scaled_dot_product_attention(self._by_head(q), self._by_head(k), self._by_head(v), unseen)
        down, across = self._count(rows), self._count(columns)
        mixed = mixed.transpose(2, 3).reshape(-1, down, across, self.channels, self.side, self.side)
        mixed = mixed.permute(0, 3, 1, 4, 2, 5).reshape(-1, self.channels, down * self.side, across * self.side)
        return mixed[:, :, :rows, :columns]

    def seen(self, queries: Tensor, keys: Tensor, values: Tensor, real: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The keys and values that each region attends to, and which of them are not padding."""
        return keys, values, real

    def _count(self, cells: int) -> int:
        return (cells + self.side - 1) // self.side

    def _regions(self, x: Tensor) -> Tensor:
        """Batch x regions x cells x channels, padded with zeros to whole regions."""
        batch, channels, rows, columns = x.shape
        down, across = self._count(rows), self._count(columns)
        x = F.pad(x, (0, across * self.side - columns, 0, down * self.side - rows))
        x = x.reshape(batch, channels, down, self.side, across, self.side).permute(0, 2, 4, 3, 5, 1)
        return x.reshape(batch, down * across, self.side**2, channels)

    def _by_head(self, regions: Tensor) -> Tensor:
        return regions.reshape(-1, regions.shape[2], self.heads, self.channels // self.heads).transpose(1, 2)


class RoutingAttention(WindowAttention):
    """Bi-level routing attention: a region attends to the `top` regions whose mean key best suits its mean query.

    Regions have a fixed size and not a fixed number, so that they cover as much ground on a tile as on a chip.
    """

    def __init__(self, channels: int, side: int = 4, top: int = 4) -> None:
        super().__init__(channels, side)
        self.top, self.local = top, nn.Conv2d(channels, channels, 5, padding=2, groups=channels)

    def mix(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        return super().mix(queries, keys, values) + self.local(values)

    def seen(self, queries: Tensor, keys: Tensor, values: Tensor, real: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        batch, regions = keys.shape[:2]
        mean_queries, mean_keys = (x.detach().sum(2) / real.sum(2) for x in (queries, keys))
        # A slice and not `topk`, because a small map has fewer regions than `top`.
        best = (mean_queries @ mean_keys.transpose(1, 2)).argsort(dim=2, descending=True)[..., : self.top]
        best = (best + torch.arange(batch, device=keys.device)[:, None, None] * regions).flatten()
        keys, values, real = (
            x.flatten(0, 1).index_select(0, best).reshape(batch, regions, -1, x.shape[3]) for x in (keys, values, real)
        )
        return keys, values, real
