"""The command line."""


def main() -> None:
    """Run the ``replicalc`` command, and exit with its status."""
    from replicalc.cli.app import app

    app(prog_name="replicalc")
