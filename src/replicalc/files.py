"""Writing a file so that a failure leaves the old one whole."""

import os
import uuid
from pathlib import Path

from replicalc.errors import InvalidInput


def write_atomically(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Replace ``path`` by ``content`` in one step, or leave it as it was and raise `InvalidInput`."""
    target = Path(path).resolve()
    draft = target.parent / f".{target.name}.{uuid.uuid4().hex}.tmp"
    try:
        try:
            draft.write_bytes(content.encode() if isinstance(content, str) else content)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InvalidInput(
            f"Cannot write {path}: {error.strerror}. Choose a file in a folder that exists and can be written."
        ) from error
