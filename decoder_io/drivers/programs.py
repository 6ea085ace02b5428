"""What differs between the external decoders: where each lies, its options, its n-best lists."""

import os
import shlex
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import ClassVar

from corpora.errors import StsgError

INPUT, OUTPUT, N_BEST = "input.txt", "output.txt", "n-best.txt"
# An input's number from 0, a translation, and its features by the decoder's names.
Entry = tuple[int, str, dict[str, float]]


class Program:
    """How to ask a decoder for n-best lists, and read them. Options are templates for a shell."""

    in_checkout: ClassVar[tuple[str, ...]]  # where a build leaves it; the first names it
    search_options: ClassVar[str]
    list_options: ClassVar[str]
    list_file: ClassVar[str] = N_BEST

    def environment(self, program: Path) -> dict[str, str]:
        """A decoder's tools lie beside it."""
        return os.environ | _prepended("PATH", program.parent)

    def listing(self, command: list[str], folder: Path, size: int) -> list[str]:
        """From the command that translates INPUT in the folder, one that lists `size` of each."""
        return command + shlex.split(self.list_options.format(file=N_BEST, size=size))

    def entries(self, lines: Iterable[str]) -> Iterator[Entry]:
        """Raises ValueError, with the line, for one that is no entry."""
        for line in lines:
            try:
                # Travatar's words may be `|||` themselves, so fields are counted from each end.
                number, _, rest = line.partition("|||")
                words, *last_two = rest.rsplit("|||", 2)
                yield int(number), words, self._values(*last_two)
            except (ValueError, TypeError):
                raise ValueError(line) from None

    def _values(self, features: str, score: str) -> dict[str, float]:
        pairs = (item.rpartition("=") for item in features.split())
        return {name: float(value) for name, _, value in pairs}


def _prepended(variable: str, folder: Path) -> dict[str, str]:
    return {variable: os.pathsep.join(filter(None, [str(folder), os.environ.get(variable)]))}


class _Moses(Program):
    in_checkout = ("bin/moses",)
    search_options = "-cube-pruning-pop-limit {pop_limit} -threads {threads} -v 0"
    list_options = "-n-best-list {file} {size} distinct"

    def _values(self, features: str, score: str) -> dict[str, float]:
        """`LM= -3 TM= -1 -2` has LM, TM_0 and TM_1. A group's name stands for its first value."""
        values = {}
        name, position = "", 0
        for item in features.split():
            if item.endswith("="):
                name, position = item[:-1], 0
            else:
                values[f"{name}_{position}"] = float(item)
                values.setdefault(name, float(item))
                position += 1
        return values


class _Travatar(Program):
    in_checkout = ("src/bin/travatar", "bin/travatar")
    search_options = "-pop_limit {pop_limit} -threads {threads} -debug 0"
    list_options = "-nbest_out {file} -nbest {size} -nbest_uniq true"

    def _values(self, features: str, score: str) -> dict[str, float]:
        return super()._values(score, features)  # it writes the score first


class _Cdec(Program):
    in_checkout = ("decoder/cdec", "build/decoder/cdec", "bin/cdec")
    search_options = "--cubepruning_pop_limit {pop_limit}"
    list_options = "--k_best {size} --unique_k_best"
    list_file = OUTPUT


class _Joshua(Program):
    in_checkout = ("bin/joshua-decoder",)
    search_options = "-pop-limit {pop_limit} -threads {threads}"
    list_options = "-top-n {size} -use-unique-nbest true -output-format '%i ||| %s ||| %f ||| %c'"
    list_file = OUTPUT


class _NiuTrans(Program):
    """Only its tuner writes features. So it is asked for one round, on references of one word."""

    in_checkout = ("bin/NiuTrans.Decoder",)
    # Its beam holds whole translations, which costs the square of its size: the config's stays.
    search_options = "-nthread {threads}"
    list_options = "-nround 1 -nref 1 -output {file} -nbest {size}"

    def environment(self, program: Path) -> dict[str, str]:
        """Its language model is a shared library."""
        return super().environment(program) | _prepended(
            "LD_LIBRARY_PATH", program.parents[1] / "lib"
        )

    def listing(self, command: list[str], folder: Path, size: int) -> list[str]:
        tuning_set = (folder / INPUT).read_bytes().replace(b"\n", b"\n\nnone\n")
        (folder / "tuning.txt").write_bytes(tuning_set)
        program, _decoding, _input, *options = super().listing(command, folder, size)
        return [program, "-mert", "tuning.txt", "1", *options]

    def entries(self, lines: Iterable[str]) -> Iterator[Entry]:
        """`words |||| 1:x 2:y .. |||| score |||| loss`, with a rule of = after each input's."""
        number = 0
        for line in lines:
            if not line.strip("="):
                number += 1
                continue
            try:
                words, features, _score, _loss = line.split("||||")
                values = (float(item.partition(":")[2]) for item in features.split())
                yield number, words, {str(place): value for place, value in enumerate(values)}
            except ValueError:
                raise ValueError(line) from None


PROGRAMS: dict[str, Program] = {
    "moses": _Moses(),
    "travatar": _Travatar(),
    "cdec": _Cdec(),
    "joshua": _Joshua(),
    "niutrans": _NiuTrans(),
}


def find_program(name: str, path: str | os.PathLike[str] | None = None) -> Path:
    """The decoder at `path`, which is the program or a built checkout, or else on the PATH."""
    if name not in PROGRAMS:
        raise StsgError(f"there is no driver for {name!r}; choose from {', '.join(PROGRAMS)}")
    command = Path(PROGRAMS[name].in_checkout[0]).name
    if path is None:
        found = shutil.which(command)
        if not found:
            raise StsgError(f"{command} is not on the PATH; say where it is with --decoder-path")
        return Path(found).absolute()
    for place in ("", command, *PROGRAMS[name].in_checkout):
        candidate = Path(path, place).absolute()
        if candidate.is_file() and os.access(candidate, os.X_OK):
            return candidate
    raise StsgError(
        f"{name} is missing: {path} is not a program, nor a folder that holds "
        f"{PROGRAMS[name].in_checkout[0]}. Has it been built?"
    )
