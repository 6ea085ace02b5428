import math
import random
from collections import Counter

import numpy as np
import pytest

from stsg.pitman_yor import Beta, Gamma, Restaurant
from stsg.pitman_yor._inference import log_likelihood, resample_hyperparameters
from stsg.pitman_yor._restaurants import NumberedDishes, Restaurants


def seating_probability(sizes, a, b):
    opened = math.prod(b + a * table for table in range(1, len(sizes)))
    joined = math.prod(seated - a for size in sizes for seated in range(1, size))
    return opened * joined / math.prod(b + seated for seated in range(1, sum(sizes)))


def partitions(customers):
    if customers == 0:
        yield []
        return
    for sizes in partitions(customers - 1):
        yield [*sizes, 1]
        for table in range(len(sizes)):
            yield [size + (index == table) for index, size in enumerate(sizes)]


def filled(a, b):
    restaurant = Restaurant(a, b)
    for dish in ["x"] * 9 + [("y", 1)] * 4 + [None, 7]:
        restaurant.seat(dish, 0.2)
    return restaurant, [size for dish in restaurant for size in restaurant.table_sizes(dish)]


@pytest.mark.parametrize(("a", "b"), [(0, 2), (0.4, 1.5), (0.5, -0.3), (0.5, 0), (1e-9, 1e7)])
def test_closed_forms(a, b):
    restaurant, sizes = filled(a, b)
    assert (restaurant.total_customers, restaurant.total_tables) == (15, len(sizes))
    expected = math.log(seating_probability(sizes, a, b))
    assert restaurant.log_likelihood() == pytest.approx(expected, abs=1e-9)
    own = len(restaurant.table_sizes("x"))
    predicted = (9 - a * own + (b + a * len(sizes)) * 0.2) / (15 + b)
    assert restaurant.probability("x", 0.2) == pytest.approx(predicted)
    dishes = [*restaurant, "unseen"]
    assert sum(restaurant.probability(dish, 0.2) for dish in dishes) == pytest.approx(1)


def test_reseating_reaches_the_posterior_of_seatings():
    a, b, base, draws = 0.3, 1.2, 0.6, 200_000
    exact = Counter()
    for sizes in partitions(5):
        exact[tuple(sorted(sizes))] += seating_probability(sizes, a, b) * base ** len(sizes)
    restaurant = Restaurant(a, b)
    for _ in range(5):
        restaurant.seat("x", base)
    seen = Counter()
    for _ in range(draws):
        restaurant.unseat("x")
        restaurant.seat("x", base)
        seen[tuple(sorted(restaurant.table_sizes("x")))] += 1
    for sizes, weight in exact.items():
        assert seen[sizes] / draws == pytest.approx(weight / exact.total(), abs=0.01)


def test_counts_survive_growth_and_deletion():
    chooser, restaurant, seated, tables = random.Random(1), Restaurant(0.5, 3), [], 0
    for step in range(12_000):
        if seated and chooser.random() < (0.3 if step < 6000 else 0.65):
            tables -= restaurant.unseat(seated.pop(chooser.randrange(len(seated))))
        else:
            seated.append(chooser.randrange(1500))
            tables += restaurant.seat(seated[-1], 0.5)
    assert {dish: sum(restaurant.table_sizes(dish)) for dish in restaurant} == Counter(seated)
    assert {dish: restaurant.customers(dish) for dish in restaurant} == Counter(seated)
    assert restaurant.total_tables == tables


def test_hyperparameters_follow_their_posterior():
    restaurant, sizes = filled(0.4, 2)
    a, b = np.meshgrid(np.linspace(0.0025, 0.9975, 200), np.linspace(0.01, 40, 2000))
    weight = seating_probability(sizes, a, b) * b * np.exp(-b / 1.5) * a * (1 - a) ** 2
    draws = []
    for _ in range(3000):
        restaurant.resample_hyperparameters(Gamma(2, 1.5), Beta(2, 3))
        draws.append((restaurant.discount, restaurant.concentration))
    means = [np.average(a, weights=weight), np.average(b, weights=weight)]
    assert np.mean(draws, axis=0) == pytest.approx(means, rel=0.04)


def test_without_tables_the_seating_is_summed_out():
    counts, base = {1: 6, 2: 2, 3: 1}, 0.3

    def marginal(alpha):
        rising = [alpha * base + seated for count in counts.values() for seated in range(count)]
        return math.prod(rising) / math.prod(alpha + seated for seated in range(9))

    kernel = Restaurants(1, 0, 2.0, has_tables=False)
    for dish in Counter(counts).elements():
        NumberedDishes(kernel, 0).seat(dish, math.log(base))
    assert log_likelihood(kernel) == pytest.approx(math.log(marginal(2.0)), abs=1e-8)
    draws = []
    for stream in range(6000):
        resample_hyperparameters(kernel, Gamma(2, 1.5), None, seed=1, stream=stream)
        draws.append(kernel[0]["concentration"])
    alpha = np.linspace(0.01, 60, 6000)
    mean = np.average(alpha, weights=marginal(alpha) * alpha * np.exp(-alpha / 1.5))
    assert np.mean(draws) == pytest.approx(mean, rel=0.04)


@pytest.mark.parametrize(("a", "b"), [(1, 1), (-0.1, 1), (0, 0), (0.2, -0.2), (0, math.nan)])
def test_bad_parameters_are_refused(a, b):
    with pytest.raises(ValueError, match="must be"):
        Restaurant(a, b)


def test_an_absent_dish_cannot_be_unseated():
    with pytest.raises(KeyError):
        Restaurant().unseat("x")
