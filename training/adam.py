"""The Adam optimiser, for fits that are simple enough to need no framework."""

import numpy as np

_DECAY = 0.1


def adam(weights, steps, rate, gradients):
    """Improve `weights` in place, at a rate that rises briefly and then falls to nothing."""
    means, squares = ({name: np.zeros_like(each) for name, each in weights.items()} for _ in "12")
    for step in range(1, steps + 1):
        now = rate * min(step / (0.05 * steps), 1.05 * (1 - step / steps))
        for name, slope in gradients().items():
            mean, square = means[name], squares[name]
            mean *= 0.9
            mean += slope
            slope *= slope
            square *= 0.99
            square += slope
            np.sqrt(square, out=slope)
            slope += 1e-5
            np.divide(mean, slope, out=slope)
            slope *= now
            weights[name] *= 1 - now * _DECAY
            weights[name] -= slope
