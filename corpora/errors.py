"""The errors that the command line prints as one message, with no traceback."""


class StsgError(Exception):
    """Something that the user can mend. The message says what is wrong and how to mend it.

    >>> issubclass(InputError, StsgError)
    True
    """


class InputError(StsgError, ValueError):
    """A fault in an input.

    Args:
        source: The file, or what stands for it.
        line: The line that is to blame, from 1, if there is one.
        cause: What is wrong.

    >>> print(InputError("train.tree", 3, "the tree is never closed"))
    train.tree, line 3: the tree is never closed
    """

    def __init__(self, source: object, line: int | None, cause: str) -> None:
        super().__init__(str(source), line, cause)
        self.source = str(source)
        self.line = line
        self.cause = cause

    def __str__(self) -> str:
        place = self.source if self.line is None else f"{self.source}, line {self.line}"
        return f"{place}: {self.cause}"
