"""How fast raw text is tokenised, and how many held-out lines are restored from their tokens."""

import argparse
import time
from collections.abc import Callable
from itertools import islice
from typing import get_args

from corpora.raw.language import Language
from corpora.raw.language_codes import UNKNOWN_LANGUAGE, language_of_file
from corpora.raw.lines import read_raw_lines
from corpora.raw.settings import Segmenter

_PEER_LINES = 10_000


def _lines_a_second(tokenize: Callable[[str], object], lines: list[str]) -> float:
    started = time.process_time()
    for line in lines:
        tokenize(line)
    return len(lines) / (time.process_time() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", help="text to learn from, with its language as its suffix")
    parser.add_argument("held_out", help="text to restore")
    parser.add_argument("--segmenter", choices=get_args(Segmenter), default="learned")
    parser.add_argument("--moses", action="store_true", help="time sacremoses too")
    arguments = parser.parse_args()
    train, held_out = read_raw_lines(arguments.train), read_raw_lines(arguments.held_out)
    code = language_of_file(arguments.train) or UNKNOWN_LANGUAGE

    started = time.process_time()
    language = Language.learn(train, code, folded=False, segmenter=arguments.segmenter)
    print(f"learning from {len(train):,} lines: {time.process_time() - started:.1f} CPU s")
    speed = _lines_a_second(language.tokenize, train)
    print(f"tokenising them: {len(train) / speed:.1f} CPU s")
    if arguments.moses:
        from sacremoses import MosesTokenizer

        theirs = _lines_a_second(MosesTokenizer(code).tokenize, train[:_PEER_LINES])
        print(f"  {speed / theirs:.0f} times as fast as sacremoses")

    restored = ((line, language.undo([language.tokenize(line)])) for line in held_out)
    changed = [(line, again) for line, again in restored if line.split() != again.split()]
    print(f"restored: {len(held_out) - len(changed):,} of {len(held_out):,} lines")
    for line, again in islice(changed, 3):
        print(f"  {line}\n  {again}")


if __name__ == "__main__":
    main()
