"""Writes a run's table for a decoder."""

import hashlib
import json
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from corpora.binarize import binarize
from corpora.bitext import Sentences, Trees
from corpora.options import CorpusOptions
from corpora.reading import read_sentences, read_trees
from decoder_io.export import rule_shape, write_export
from decoder_io.filtering import matching_rules
from extract.cluster import connect
from extract.run import Run
from extract.settings import Settings, TableOptions, default_threads
from extract.table.building import Resources, table_blocks
from extract.table.memory import require_room_for_table
from stsg.runs.files import Format, staged_files
from stsg.runs.folder import claim_folder
from stsg.runs.progress import Progress, silent
from stsg.runs.sizes import parse_size
from stsg.synchronous.rules import RuleTable

EXPORT = Format("stsg-export", 1)
_FROM_THE_RUN = ("pairs_used", "pairs_skipped", "skipped", "resumed_from_sweep", "sweeps")


@dataclass(frozen=True)
class TableRequest:
    """Table options that have been checked, with any test input read: nothing fails late."""

    options: TableOptions
    test_input: Trees | Sentences | None

    @classmethod
    def prepare(
        cls, options: TableOptions, settings: Settings, reading: CorpusOptions
    ) -> "TableRequest":
        rule_shape(options.format, options.tree_side)
        test_input: Trees | Sentences | None = None
        if options.filter is not None and options.tree_side == "source":
            test_input = binarize(read_trees(options.filter, reading), settings.binarize)
        elif options.filter is not None:
            test_input = read_sentences(options.filter, reading)
        return cls(options.for_run(settings), test_input)

    def settings(self) -> dict[str, Any]:
        return asdict(self.options) | {"filter": self.options.filter and str(self.options.filter)}

    def checksums(self) -> dict[str, str]:
        if self.test_input is None:
            return {}
        digest = hashlib.sha256()
        for part in vars(self.test_input).values():
            digest.update(json.dumps(part).encode() if isinstance(part, list) else part.tobytes())
        return {"filter": digest.hexdigest()}

    def write(
        self, run: Run, folder: Path, resources: Resources, progress: Progress
    ) -> dict[str, Any]:
        """Write the table and what goes with it, all or none. Returns facts for the report."""
        shape = rule_shape(self.options.format, self.options.tree_side)
        rule_types = 0

        def filtered(block: RuleTable) -> RuleTable:
            nonlocal rule_types
            rule_types += len(block)
            if self.test_input is None:
                return block
            block = block.with_own_words()
            return block.select(matching_rules(block, self.test_input, flat=shape.flat))

        with (
            staged_files(folder) as staging,
            closing(
                table_blocks(
                    run, self.options, shape, replace(resources, scratch=staging), progress
                )
            ) as blocks,
        ):
            facts = write_export(
                map(filtered, blocks),
                staging,
                format=self.options.format,
                tree_side=self.options.tree_side,
                binarize=run.settings.binarize,
                keep_function_tags=run.reading.keep_function_tags,
            )
        return {"rule_types": rule_types, **facts}


def export_grammar(
    run: Run | str | Path,
    output: str | Path,
    options: TableOptions = TableOptions(),
    *,
    encoding: str = CorpusOptions.encoding,
    threads: int | None = None,
    memory: str | int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Write a finished run's table into a folder of its own, without sampling again.

    `encoding` is that of `options.filter`. Returns the folder's report.
    """
    limit = None if memory is None else parse_size(memory)
    with (
        claim_folder(output, EXPORT, overwrite=overwrite, reads=[run, options.filter]) as folder,
        connect(scheduler) as cluster,
    ):
        if not isinstance(run, Run):
            run = Run.load(run)
        reading = CorpusOptions(
            encoding=encoding, keep_function_tags=run.reading.keep_function_tags
        )
        request = TableRequest.prepare(options, run.settings, reading)
        inputs = {role: each for role, each in run.report["inputs"].items() if role != "filter"}
        resources = Resources(threads or default_threads(), limit, cluster)
        if limit is not None:
            require_room_for_table(limit, run.bitext, len(run.samples), bool(request.options.learn))
        folder.begin(run.report["settings"] | request.settings(), inputs | request.checksums())
        results = {name: run.report[name] for name in _FROM_THE_RUN}
        return folder.finish(results | request.write(run, folder.path, resources, progress))
