"""Compressing a file as the end of its name asks, in the formats that pandas reads by that name."""

import gzip
import io
import os
import tarfile
import time
import zipfile
from pathlib import Path

from replicalc.errors import InvalidInput

_SUFFIXES = (".tar.gz", ".tar.bz2", ".tar.xz", ".tar", ".zip", ".gz", ".bz2", ".xz")
_REFUSED = (".zst", ".zstd", ".lz4", ".lz", ".lzma", ".br", ".7z", ".rar", ".tgz", ".tbz2", ".txz", ".gzip")


def compressed(path: str | os.PathLike[str], content: bytes) -> bytes:
    """What to write to ``path``. An archive holds one file, named as it is without its suffix."""
    name = Path(path).name
    if name.lower().endswith(_REFUSED):
        raise InvalidInput(
            f"Cannot compress {path} as its name asks. End it with .csv, or with one of {', '.join(_SUFFIXES)}."
        )
    suffix = next((each for each in _SUFFIXES if name.lower().endswith(each)), "")
    if not suffix:
        return content
    member = name[: -len(suffix)] or "table.csv"
    if suffix == ".zip":
        return _zip(member, content)
    if suffix.startswith(".tar"):
        content = _tar(member, content)
    if suffix.endswith(".bz2"):
        import bz2  # like lzma, a module that Python may be built without

        return bz2.compress(content)
    if suffix.endswith(".xz"):
        import lzma

        return lzma.compress(content)
    return gzip.compress(content) if suffix.endswith(".gz") else content


def _zip(member: str, content: bytes) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(member, content)
    return packed.getvalue()


def _tar(member: str, content: bytes) -> bytes:
    packed, entry = io.BytesIO(), tarfile.TarInfo(member)
    entry.size, entry.mtime = len(content), int(time.time())
    with tarfile.open(fileobj=packed, mode="w") as archive:
        archive.addfile(entry, io.BytesIO(content))
    return packed.getvalue()
