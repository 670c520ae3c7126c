"""The simulations on which auto's constants were chosen, beside `sparse-iid`."""

import numpy as np
from scipy import signal


def wandering(rng, rounds, correlation, *shape):
    """A stationary autoregression of variance 1."""
    noise = rng.normal(size=(rounds + 200, *shape))
    return signal.lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], noise, axis=0)[200:]


def table(seed):
    """Experts with errors of their own and in common, and at times biases, breaks and gaps."""
    rng = np.random.default_rng(seed)
    rounds, experts = rng.choice([120, 120, 400, 1000, 3000]), rng.choice([3, 5, 8, 20, 50])
    size, season = rng.choice([2, 10, 20]), np.arange(rounds) * 2 * np.pi / rng.choice([7, 24, 52])
    truth = 100 + size * np.sin(season) * rng.choice([0, 1])
    truth += size * wandering(rng, rounds, rng.choice([0.5, 0.95, 0.995]))
    is_heavy = rng.random() < 0.35
    volatility = np.exp(wandering(rng, rounds, 0.9) * rng.choice([0, 0.3, 0.7]))
    common = wandering(rng, rounds, rng.choice([0, 0, 0.5, 0.9, 0.98]))
    common *= rng.choice([0.3, 1, 2]) * volatility
    if is_heavy:
        common *= np.abs(rng.standard_t(2.5, rounds))
    own = wandering(rng, rounds, rng.choice([0, 0.5, 0.9, 0.98]), experts)
    own *= rng.lognormal(0, rng.choice([0.1, 0.5]), experts) * volatility[:, None]
    if experts >= 8:
        own = own / 2 + 0.6 * wandering(rng, rounds, 0.8, 2) @ rng.normal(size=(2, experts))
    x = truth[:, None] + own + rng.normal(size=experts) * rng.choice([0, 0.5, 1.5])
    x += rng.choice([0, 0, 1])
    if rng.random() < 0.3:
        x[rounds // 2 :, rng.integers(experts)] += 4
    if rng.random() < 0.2:
        common[int(0.3 * rounds) : rounds // 2] -= 5
    if rng.random() < 0.2:
        x[:, 1:][rng.random((rounds, experts - 1)) < 0.3] = np.nan
    return x, truth + common


def market(seed, days=400):
    """Hourly prices with spikes, and two families of experts that echo each spike a day late."""
    rng, rounds = np.random.default_rng(seed), 24 * days

    def daily(correlation, *shape):
        return np.repeat(wandering(rng, days, correlation, *shape), 24, axis=0)

    def errors(count):
        return (
            0.7 * (wandering(rng, rounds, 0.85, count) + daily(0.15, count)) * volatility[:, None]
        )

    volatility = np.exp(0.6 * daily(0.9))
    price = 40 + 10 * np.sin(np.arange(rounds) * np.pi / 12) + 10 * daily(0.9)
    spikes = (rng.random(rounds) < 0.002 * volatility) * rng.lognormal(3, 1, rounds)
    spikes = np.convolve(spikes, [0.5, 1, 0.5], "same")
    x = price[:, None] + 2 * errors(8) * rng.lognormal(0, 0.25, 8) + 1.5 * errors(2).repeat(4, 1)
    x += np.roll(spikes, 24)[:, None] * rng.uniform(0, 0.3, 8) + rng.normal(0, 0.5, 8)
    return x, price + 4 * errors(1)[:, 0] + spikes


def nearly_perfect(seed, rounds=1000):
    rng = np.random.default_rng(seed)
    truth = 50 + 7 * wandering(rng, rounds, 0.9)
    y = truth + rng.normal(size=rounds)
    best = y + rng.normal(0, 0.01, rounds)
    return np.column_stack(
        [best, truth[:, None] + rng.normal(size=(rounds, rng.choice([2, 6])))]
    ), y


def stream(seed):
    """Features, labels and a loss, for one of eight ways in which a linear truth can go wrong."""
    rng = np.random.default_rng(seed)
    rounds, dim = rng.choice([300, 1000, 5000]), rng.choice([4, 10, 30, 100])
    kind = ["none", "level", "slopes", "change", "season", "saturation", "tails", "sparse"][
        seed % 8
    ]
    x, time = rng.normal(size=(rounds, dim)), np.arange(rounds) / rounds
    x += rng.choice([0, 1.5]) * rng.normal(size=(rounds, 2)) @ rng.normal(size=(2, dim))
    x /= x.std(axis=0)
    if rng.random() < 0.4:
        x[:, ::2] = x[:, ::2] > 0.8
    if kind in ("tails", "saturation"):
        x[:, 1::2] = np.exp(1.5 * x[:, 1::2]) / 6
    theta = rng.normal(size=dim) * (np.arange(dim) + 1.0) ** -rng.choice([0, 1])
    if kind == "sparse":
        theta[3:] = 0
    theta /= np.std(x @ theta)
    truth = x @ theta
    match kind:
        case "level":
            truth += 0.6 * wandering(rng, rounds, 0.97)
        case "slopes":
            truth += 0.7 * (x * wandering(rng, rounds, 1 - 10 / rounds, dim)).sum(axis=1) / dim**0.5
        case "change":
            truth = np.where(time < rng.uniform(0.15, 0.45), x @ rng.permutation(theta) + 1, truth)
        case "season":
            truth += 0.7 * np.sin(2 * np.pi * time * rng.uniform(2.5, 8))
        case "saturation":
            truth = 2 * np.tanh(truth / 1.5)
    if seed // 8 % 3 == 2:
        y, loss = np.sign(2.5 * truth + rng.logistic(size=rounds)), "logistic"
    else:
        y, loss = truth + rng.choice([0.15, 0.7]) * rng.normal(size=rounds), "square"
    return x * 10.0 ** rng.integers(-2, 3, dim), y, loss


def still(seed):
    """A truth that stands still, on features that are hard for one pass. Hold out 3,000 rows."""
    rng = np.random.default_rng(seed)
    rounds, dim = 3000 + rng.choice([150, 400, 1500, 4000]), rng.choice([4, 12, 30, 60, 150])
    x = rng.normal(size=(rounds, dim))
    if seed % 3 == 0:
        x = rng.choice([0.05, 0.5]) * x + x[:, :4] @ rng.normal(size=(4, dim))
    elif seed % 3 == 1:
        x = signal.lfilter([1], [1, -rng.choice([0.7, 0.99])], x, axis=1)
    x /= x.std(axis=0)
    skewed, flags = rng.random((2, dim)) < rng.choice([0, 0.5], (2, 1))
    x = np.where(flags, x > rng.uniform(0, 2.3, dim), np.where(skewed, np.exp(0.7 * x), x))
    theta = rng.normal(size=dim) * rng.permutation(np.arange(1.0, dim + 1)) ** -rng.choice([0, 1])
    truth = (x - x.mean(axis=0)) @ theta
    truth /= truth.std()
    if seed // 3 % 3:
        logits = rng.choice([1.5, 4, 12]) * (truth - rng.choice([0, 1]))
        return x, np.sign(logits + rng.logistic(size=rounds)), "logistic"
    return x, truth + rng.choice([0.05, 0.3, 1]) * rng.normal(size=rounds), "square"


def fan(seed):
    """A few models, each forecasting many quantiles, and spells in which all are far off."""
    rng = np.random.default_rng(seed)
    rounds, models = rng.choice([200, 400, 1000]), rng.choice([1, 3, 6])
    truth = 100 + 15 * wandering(rng, rounds, 0.97)
    centres = truth[:, None] + wandering(rng, rounds, 0.7, models) + rng.normal(0, 0.7, models)
    widths = np.exp(0.3 * wandering(rng, rounds, 0.9, models)) * rng.choice([1, 2])
    x = centres[:, :, None] + widths[:, :, None] * np.linspace(-1.6, 1.6, rng.choice([5, 11]))
    shocks = (rng.random(rounds) < 2 / rounds) * rng.normal(0, 5, rounds)
    spells = signal.lfilter([1], [1, -rng.choice([0.97, 0.99, 1.0])], shocks)
    return x.reshape(rounds, -1), truth + spells + wandering(rng, rounds, 0.6)
