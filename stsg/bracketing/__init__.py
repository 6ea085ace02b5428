"""Trees without a parser, made from word links, and the word classes that guide them."""
