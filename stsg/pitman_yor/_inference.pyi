from stsg.pitman_yor._restaurants import Restaurants
from stsg.pitman_yor.priors import Beta, Gamma

def log_likelihood(restaurants: Restaurants) -> float: ...
def log_base_draws(restaurants: Restaurants, first: int = 0) -> float: ...
def resample_hyperparameters(
    restaurants: Restaurants,
    concentration_prior: Gamma | None,
    discount_prior: Beta | None,
    *,
    seed: int,
    stream: int,
    steps: int = 10,
) -> None: ...
