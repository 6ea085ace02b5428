"""A contract for import-linter, whose own graph leaves out compiled modules."""

import ast
from pathlib import Path

from importlinter import Contract, ContractCheck, output


class PrivateModules(Contract):
    """A module whose name starts with _ is imported only from within its own package."""

    def check(self, graph, verbose):
        found = []
        for root in self.session_options["root_packages"]:
            for path in sorted(Path(root).rglob("*.py")):
                for node in ast.walk(ast.parse(path.read_bytes())):
                    found += [
                        f"{path}:{node.lineno}: {name}"
                        for name in _imported(node)
                        if name.split(".")[0] in self.session_options["root_packages"]
                        and _is_foreign_and_private(name, path.parent.parts)
                    ]
        return ContractCheck(kept=not found, metadata={"found": found})

    def render_broken_contract(self, check):
        for line in check.metadata["found"]:
            output.print_error(line)


def _imported(node):
    if isinstance(node, ast.ImportFrom):
        return [f"{node.module}.{each.name}" for each in node.names]
    return [each.name for each in node.names] if isinstance(node, ast.Import) else []


def _is_foreign_and_private(name, package):
    parts = tuple(name.split("."))
    private = [at for at, part in enumerate(parts) if part.startswith("_")]
    return bool(private) and package[: private[0]] != parts[: private[0]]
