"""The command line."""


def main() -> None:
    """Run the ``replicalc`` command, and exit with its status."""
    try:
        from replicalc.cli.app import app

        app(prog_name="replicalc")
    except KeyboardInterrupt:  # while still loading; later, the app itself ends it so
        raise SystemExit(130) from None
