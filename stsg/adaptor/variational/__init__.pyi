from ._forest import Forest as Forest
from .choice import Choice as Choice
from .choice import choose_strings as choose_strings
from .decoding import map_forests as map_forests
from .posterior import Learned as Learned
from .posterior import Posterior as Posterior
from .training import Schedule as Schedule
from .training import Training as Training
