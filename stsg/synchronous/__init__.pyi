from ._audiences import Audiences as Audiences
from ._base import number_productions as number_productions
from ._compose import PLACE as PLACE
from ._compose import RuleSpeller as RuleSpeller
from ._compose import unpack_rules as unpack_rules
from ._count import RuleCounter as RuleCounter
from ._pairs import Pairs as Pairs
from ._word_pairs import WordPairs as WordPairs
