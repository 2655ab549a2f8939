"""The command line."""

import os
import sys


def main() -> None:
    """Run the ``replicalc`` command, and exit with its status."""
    if sys.stdout is None:  # closed by the shell, with >&-
        sys.stdout = open(os.devnull, "w")  # noqa: SIM115 (it lasts as long as the process)
    try:
        from replicalc.cli.app import app

        app(prog_name="replicalc")
    except KeyboardInterrupt:  # while still loading; later, the app itself ends it so
        raise SystemExit(130) from None
