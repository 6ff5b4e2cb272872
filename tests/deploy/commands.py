"""Govern's command line, in this process."""

import io
from contextlib import redirect_stderr, redirect_stdout

from govern.cli import main
from tests.projects import Done


def govern(folder, *arguments):
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        code = main([*arguments, "--project", str(folder), "--format", "json"])
    return Done(code, out.getvalue(), err.getvalue())
