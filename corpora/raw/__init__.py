"""Raw text: reading pairs, tokenising and truecasing, parsing, and the way back."""
