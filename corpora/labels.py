"""What treebank labels are made of."""

import re

# Names the phrase that a word heads, in trees made from dependencies: NOUN_P.
PHRASE_SUFFIX = "_P"
FAILED_TAG = "X"  # of the words of a sentence that has no parse

# A leading hyphen opens a name such as -LRB-; any later one, or =, starts tags and indices.
_CATEGORY = re.compile(r"(-[^-]+-|[^-=]+)[-=].", re.DOTALL)


def without_function_tags(label: str) -> str:
    """NP-SBJ-1 and NP=2 give NP."""
    found = _CATEGORY.match(label)
    return found[1] if found else label
