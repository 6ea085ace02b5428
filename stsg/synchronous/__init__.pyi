from ._compose import PLACE as PLACE
from ._compose import RuleCounter as RuleCounter
from ._compose import RuleSpeller as RuleSpeller
from ._compose import number_keys as number_keys
from ._pairs import Pairs as Pairs
from ._word_pairs import WordPairs as WordPairs
