"""One restaurant over any hashable dishes, on the kernel that the samplers use."""

import math
from collections.abc import Hashable, Iterator
from itertools import count
from typing import Generic, TypeVar

from stsg.pitman_yor._inference import log_likelihood, resample_hyperparameters
from stsg.pitman_yor._restaurants import NumberedDishes, Restaurants
from stsg.pitman_yor.priors import Beta, Gamma

Dish = TypeVar("Dish", bound=Hashable)

_UNSEATED = 0
_VAGUE = Gamma(shape=0.1, scale=10.0)
_UNIFORM = Beta(1.0, 1.0)


class Restaurant(Generic[Dish]):
    """A Pitman-Yor process with its weights integrated out. Discount 0 is a Dirichlet process.

    The caller gives each dish's base probability, and learns when a table opens or closes. To
    build a hierarchy, seat and unseat in the parent restaurant whenever one does.
    """

    def __init__(self, discount: float = 0.0, concentration: float = 1.0, seed: int = 0) -> None:
        self._kernel = Restaurants(1, discount, concentration)
        self._dishes = NumberedDishes(self._kernel, seed)
        self._numbers: dict[Dish, int] = {}
        self._serial = count(_UNSEATED + 1)
        self._seed = seed

    @property
    def discount(self) -> float:
        return self._kernel[0]["discount"]

    @property
    def concentration(self) -> float:
        return self._kernel[0]["concentration"]

    @property
    def total_customers(self) -> int:
        return self._kernel[0]["customers"]

    @property
    def total_tables(self) -> int:
        return self._kernel[0]["tables"]

    def __iter__(self) -> Iterator[Dish]:
        """The dishes that have customers."""
        return iter(self._numbers)

    def customers(self, dish: Dish) -> int:
        return self._dishes.customers(self._numbers.get(dish, _UNSEATED))

    def table_sizes(self, dish: Dish) -> list[int]:
        """The customers at each of the dish's tables, oldest table first."""
        return self._dishes.table_sizes(self._numbers.get(dish, _UNSEATED))

    def probability(self, dish: Dish, base: float) -> float:
        """The probability that the next customer takes this dish."""
        if not 0 <= base <= 1:
            raise ValueError(f"a base probability lies from 0 to 1, not at {base}")
        return self._dishes.probability(self._numbers.get(dish, _UNSEATED), base)

    def seat(self, dish: Dish, base: float) -> bool:
        """Seat a customer. True if that opened a table."""
        if not 0 < base <= 1:
            raise ValueError(f"a seated dish's base probability lies in (0, 1], not at {base}")
        return self._dishes.seat(self._numbers.setdefault(dish, next(self._serial)), math.log(base))

    def unseat(self, dish: Dish) -> bool:
        """Remove one of the dish's customers. True if that closed a table."""
        closed = self._dishes.unseat(self._numbers[dish])
        if not self.customers(dish):
            del self._numbers[dish]
        return closed

    def log_likelihood(self) -> float:
        """The seating's log-probability. Add each table's log base probability for the joint."""
        return log_likelihood(self._kernel)

    def resample_hyperparameters(
        self, concentration_prior: Gamma | None = _VAGUE, discount_prior: Beta | None = _UNIFORM
    ) -> None:
        """Slice-sample both. A prior of None holds that one fixed, and a discount of 0 stays 0."""
        resample_hyperparameters(
            self._kernel,
            concentration_prior,
            discount_prior,
            seed=self._seed,
            stream=next(self._serial),
        )
