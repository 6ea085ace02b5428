"""One rule as a line of a table, spelled by recursion."""

from itertools import count

from tests.oracles.matching import frontier


def spell(rule, flat, by_string, string_first, link_variables, count_variables):
    """`ROOT ||| tree ||| string ||| links`, with variables as `number:label` from 1."""
    leaves = frontier(rule.tree)
    variables = [at for at, leaf in enumerate(leaves) if isinstance(leaf, list)]
    in_string = [symbol for symbol in rule.string if isinstance(symbol, int)]
    names = [
        f"{1 + (in_string.index(k) if by_string else k)}:{leaves[at][0]}"
        for k, at in enumerate(variables)
    ]
    seen = count()

    def fragment(node):
        if isinstance(node, str):
            return node
        if len(node) == 1:
            return names[next(seen)]
        children = " ".join(map(fragment, node[1:]))
        return children if flat else f"({node[0]} {children})"

    def place(side, at):
        return at if count_variables else sum(isinstance(symbol, str) for symbol in side[:at])

    links = [(place(leaves, i), place(rule.string, j)) for i, j in rule.links]
    if link_variables:
        links += [(at, rule.string.index(k)) for k, at in enumerate(variables)]
    links = sorted(link[::-1] if string_first else link for link in links)
    string = " ".join(x if isinstance(x, str) else names[x] for x in rule.string)
    written = " ".join(f"{i}-{j}" for i, j in links)
    return " ||| ".join([rule.tree[0], fragment(rule.tree), string, written])
