"""How far a rate can be trusted."""

from collections.abc import Sequence
from math import comb, exp, lgamma, log, sqrt
from statistics import fmean

_Z_95 = 1.96

Samples = Sequence[bool]
"""Whether each conversation of one task passed."""


def wilson(successes: float, trials: float) -> tuple[float, float]:
    """The 95% interval of a rate."""
    centre = (successes + _Z_95**2 / 2) / (trials + _Z_95**2)
    margin = _Z_95 * sqrt(successes * (trials - successes) / trials + _Z_95**2 / 4) / (trials + _Z_95**2)
    return centre - margin if successes else 0.0, centre + margin if successes < trials else 1.0


def interval(tasks: Sequence[Samples]) -> tuple[float, float]:
    """Wilson's interval at Kish's effective sample size: samples of one task count for less, the more they agree."""
    count = sum(map(len, tasks))
    rate = sum(map(sum, tasks)) / count
    variance = sum((sum(samples) - rate * len(samples)) ** 2 for samples in tasks) / count**2
    size = min(max(rate * (1 - rate) / variance, len(tasks)), count) if variance else len(tasks)
    return wilson(rate * size, size)


def all_of(k: int, tasks: Sequence[Samples]) -> float:
    """pass^k: the chance that k conversations of one task all pass, over the tasks that have as many."""
    return fmean(comb(sum(samples), k) / comb(len(samples), k) for samples in tasks if len(samples) >= k)


def sign_test(wins: int, losses: int) -> float:
    """The chance of so uneven a split between equals. With one conversation a task, it is McNemar's exact test."""
    n = wins + losses
    tail = (lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1) - n * log(2) for k in range(min(wins, losses) + 1))
    return min(float(f"{2 * sum(map(exp, tail)):.10g}"), 1.0)
