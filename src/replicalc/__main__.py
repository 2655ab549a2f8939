"""``python -m replicalc`` is the ``replicalc`` command."""

from replicalc.cli import main

if __name__ == "__main__":
    main()
