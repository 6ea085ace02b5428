"""Trees without a parser: word classes, and bracketings made from word links."""
