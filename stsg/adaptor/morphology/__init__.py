"""Morphological segmentation from a list of words: the `morphology` grammar, with seeds."""
