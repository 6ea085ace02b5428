"""How well the sampler segments words (Brent).

    python -m benchmarks.adaptor_accuracy words BRENT
    python -m benchmarks.adaptor_accuracy labels BRENT

`labels` runs colloc from the batch start, with and without the resampling of table labels.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from stsg.adaptor import InputOptions, SamplerSettings, sample, score

WORD_GRAMMARS = ["unigram", "colloc", "colloc3-syll", "function-word"]


def report(name: str, gold: list[str], found: list[str]) -> None:
    scores = score(gold, found)._asdict()
    print(
        name, *(f"{kind} F1 {each.f1:.3f}" for kind, each in scores.items()), sep=" | ", flush=True
    )


def sampled(grammar: str | Path, gold: list[str], settings: SamplerSettings) -> list[str]:
    options = InputOptions(characters=True, segment=("Word",) if isinstance(grammar, Path) else ())
    return sample(grammar, gold, settings=settings, options=options).segmentation or []


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("job", choices=["words", "labels"])
    parser.add_argument("data", type=Path)
    parser.add_argument("--sweeps", type=int, default=600)
    parser.add_argument("--chains", type=int, default=2)
    parser.add_argument("--grammars", nargs="+", choices=WORD_GRAMMARS, default=WORD_GRAMMARS)
    parser.add_argument("--start-sweeps", type=int, default=SamplerSettings.start_sweeps)
    arguments = parser.parse_args()
    settings = SamplerSettings(
        sweeps=arguments.sweeps, chains=arguments.chains, start_sweeps=arguments.start_sweeps
    )
    gold = (arguments.data / "br-phono.txt").read_text().splitlines()
    if arguments.job == "words":
        for name in arguments.grammars:
            grammar = name if name == "function-word" else arguments.data / f"{name}.lt"
            report(name, gold, sampled(grammar, gold, settings))
        return
    for name, resample in (("labels resampled", True), ("labels held", False)):
        batch = replace(settings, init="batch", resample_labels=resample)
        report(name, gold, sampled(arguments.data / "colloc.lt", gold, batch))


if __name__ == "__main__":
    main()
