"""Keeps machine code between processes.

The files are executed, so the folder is used only if nobody else can write to it. Each file starts
with a digest of its key and contents. Whatever goes wrong here costs a recompile and no more.
"""

import contextlib
import hashlib
import os
import stat
from pathlib import Path

from array_api_frame._base.settings import setting

LIMIT_BYTES = 128 * 2**20
_SUFFIX = ".kernel"
_DIGEST_BYTES = 32
_FAILURES = (OSError, RuntimeError)  # The second is for a user without a home folder.


def _is_private(status: os.stat_result) -> bool:
    if not hasattr(os, "getuid"):
        return True  # Windows guards a user's folders with access lists, not modes.
    return status.st_uid == os.getuid() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


def _folder() -> Path:
    import platformdirs

    folder = Path(setting("CACHE") or platformdirs.user_cache_dir("array_api_frame")).expanduser()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not _is_private(folder.stat()):
        raise PermissionError(f"others can write to {folder}")
    return folder


def key_of(compiler: str, source: str) -> str:
    return hashlib.sha256(f"{compiler}\0{source}".encode()).hexdigest()


def _digest(key: str, binary: bytes) -> bytes:
    return hashlib.sha256(key.encode() + binary).digest()


def read(key: str) -> bytes | None:
    with contextlib.suppress(*_FAILURES), (_folder() / (key + _SUFFIX)).open("rb") as file:
        digest, binary = file.read(_DIGEST_BYTES), file.read()
        if _is_private(os.fstat(file.fileno())) and digest == _digest(key, binary):
            return binary
    return None


def write(key: str, binary: bytes) -> None:
    with contextlib.suppress(*_FAILURES):
        folder = _folder()
        # With the entries' suffix, a draft that a killed process leaves is trimmed like them.
        draft = folder / f"draft-{os.urandom(16).hex()}{_SUFFIX}"
        try:
            draft.touch(0o600, exist_ok=False)
            draft.write_bytes(_digest(key, binary) + binary)
            draft.replace(folder / (key + _SUFFIX))
        finally:
            draft.unlink(missing_ok=True)
        if key.endswith("00"):  # Listing the folder is slow, so one write in 256 does it.
            trim(folder)


def trim(folder: Path) -> None:
    """Delete the oldest entries beyond the limit."""
    entries = [(path.stat(), path) for path in folder.glob("*" + _SUFFIX)]
    total = 0
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
        total += status.st_size
        if total > LIMIT_BYTES:
            path.unlink(missing_ok=True)
