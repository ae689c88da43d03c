"""The compiled loops of frame alignment."""

from typing import Any

import numpy as np

from spkv.core.arrays import Float32, Float64, Ints
from spkv.core.jit import inlined, kernel
from spkv.core.simd import (
    LANES,
    WIDE_REGISTERS,
    bits_above,
    exp,
    lane_sum,
    largest_lane,
    load,
    lowest_bit,
    maximum,
    splat,
    store,
)

# The log-likelihood of the components that only pad a row.
IMPOSSIBLE = -1e30
WORD = 64
# Log-likelihoods are summed in registers, for six frames and one panel of components at a time.
PANEL = 2 * LANES if WIDE_REGISTERS else LANES
# The table of log-likelihoods holds this many frames, so that it stays in the cache.
TABLE_FRAMES = 24


@kernel
def expand(frames: Float32, centre: Float32, scale: Float32, expanded: Float32) -> None:
    """Fill each row with [1, x, x²], where x is the centred and scaled frame."""
    size = frames.shape[1]
    for t in range(len(frames)):
        expanded[t, 0] = 1
        for i in range(size):
            x = (frames[t, i] - centre[i]) * scale[i]
            expanded[t, 1 + i] = x
            expanded[t, np.uintp(1 + size + i)] = x * x


@kernel
def align(
    expanded: Float32,
    panels: Float32,
    scores: Float32,
    beam: float,
    top: int,
    starts: Ints,
    components: Ints,
    posteriors: Float32,
    log_likelihoods: Float64,
) -> None:
    """Sparse posteriors, from the natural parameters `panels` (components / PANEL, 2F + 1, PANEL).

    A frame keeps the components within `beam` of its best, or exactly the `top` best if that is not 0.
    `expanded` needs rows up to the next multiple of six, and `scores` is room for the table.
    """
    end = starts[0] = 0
    for frame in range(len(log_likelihoods)):
        start, t = end, frame % TABLE_FRAMES
        if t == 0:
            _fill_table(expanded[frame:], min(TABLE_FRAMES, len(log_likelihoods) - frame), panels, scores)
        best = _row_maximum(scores, t)
        end = _select(scores, t, best - beam, components, posteriors, start)
        width = beam
        while end - start < top and width < -IMPOSSIBLE:
            width *= 2
            end = _select(scores, t, best - width, components, posteriors, start)
        if top:
            end = _keep_best(components, posteriors, start, end, top)

        store(posteriors, (end,), IMPOSSIBLE)
        sums = splat(0)
        for at in range(start, end, LANES):
            likelihoods = exp(load(posteriors, (at,)) - best)
            store(posteriors, (at,), likelihoods)
            sums += likelihoods
        total = lane_sum(sums)
        for at in range(start, end, LANES):
            store(posteriors, (at,), load(posteriors, (at,)) * (1 / total))
        log_likelihoods[frame] = np.float64(best) + np.log(total)
        starts[frame + 1] = end


@inlined
def _fill_table(expanded: Float32, frames: int, panels: Float32, scores: Float32) -> None:
    """scores = expanded @ parameters. At this small size BLAS would spend a third of its time on copying."""
    for panel in range(len(panels)):
        for first in range(0, frames, 6):
            x = expanded[first : first + 6]
            left = right = (splat(0), splat(0), splat(0), splat(0), splat(0), splat(0))
            for k in range(panels.shape[1]):
                column = x[0, k], x[1, k], x[2, k], x[3, k], x[4, k], x[5, k]
                left = _add_products(left, load(panels, (panel, k, 0)), column)
                if PANEL > LANES:
                    right = _add_products(right, load(panels, (panel, k, LANES)), column)
            for t in range(6):
                store(scores, (first + t, panel * PANEL), left[t])
                if PANEL > LANES:
                    store(scores, (first + t, panel * PANEL + LANES), right[t])


@inlined
def _add_products(sums: Any, lanes: Any, numbers: Any) -> Any:
    a, b, c, d, e, f = sums
    u, v, w, x, y, z = numbers
    return a + lanes * u, b + lanes * v, c + lanes * w, d + lanes * x, e + lanes * y, f + lanes * z


@inlined
def _row_maximum(scores: Float32, t: int) -> np.float32:
    even = odd = splat(IMPOSSIBLE)
    for c in range(0, scores.shape[1], 2 * LANES):
        even = maximum(even, load(scores, (t, c)))
        odd = maximum(odd, load(scores, (t, c + LANES)))
    return largest_lane(maximum(even, odd))


@inlined
def _select(scores: Float32, t: int, floor: float, components: Ints, values: Float32, end: int) -> int:
    """Append the components that reach `floor`, and return the new end."""
    floor = max(
        floor - abs(floor) * 1e-6, IMPOSSIBLE / 2
    )  # the best passes even if the beam is lost in rounding
    for first in range(0, scores.shape[1], WORD):
        bits = 0
        for part in range(0, WORD, LANES):
            bits |= bits_above(load(scores, (t, first + part)), floor) << part
        while bits:
            c = np.uintp(first + lowest_bit(bits))
            components[np.uintp(end)] = c
            values[np.uintp(end)] = scores[np.uintp(t), c]
            end += 1
            bits &= bits - 1
    return end


@inlined
def _keep_best(components: Ints, values: Float32, start: int, end: int, top: int) -> int:
    for place in range(start, min(start + top, end)):
        best, best_value = place, values[place]
        for other in range(place + 1, end):
            value = values[np.uintp(other)]
            best, best_value = (other, value) if value > best_value else (best, best_value)
        values[place], values[best] = values[best], values[place]
        components[place], components[best] = components[best], components[place]
    return min(start + top, end)


@kernel
def accumulate(expanded: Float32, starts: Ints, components: Ints, posteriors: Float32, sums: Float32) -> None:
    """Add each frame's leading columns, weighted by its posteriors, to the rows of `sums`."""
    for t in range(len(expanded)):
        for column in range(0, sums.shape[1], LANES):
            frame = load(expanded, (t, column))
            for at in range(np.uintp(starts[t]), np.uintp(starts[t + 1])):
                place = (components[at], column)
                store(sums, place, load(sums, place) + frame * posteriors[at])


@kernel
def add_whitened(sums: Float32, means: Float32, precisions: Float32, counts: Float32, first: Float32) -> None:
    """Add sums of [1, x] to zero-order and centred, whitened first-order statistics."""
    for c in range(len(means)):
        count = sums[c, 0]
        counts[c] += count
        for i in range(means.shape[1]):
            first[c, i] += (sums[c, i + 1] - count * means[c, i]) * precisions[c, i]
