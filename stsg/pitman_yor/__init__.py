"""The Pitman-Yor restaurants that every sampler shares."""

from stsg.pitman_yor._inference import log_base_draws, log_likelihood, resample_hyperparameters
from stsg.pitman_yor._restaurants import Restaurants
from stsg.pitman_yor.priors import Beta, Gamma
from stsg.pitman_yor.restaurant import Restaurant

__all__ = [
    "Beta",
    "Gamma",
    "Restaurant",
    "Restaurants",
    "log_base_draws",
    "log_likelihood",
    "resample_hyperparameters",
]
