"""A file that a run appends to."""

import os
from pathlib import Path

from breakout.storage.files import explaining_disk_errors


class LogFile:
    """Unbuffered, so that live readers see each record and closing cannot fail."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with explaining_disk_errors(path):
            self._file = path.open("ab", buffering=0)

    def write(self, record: bytes) -> None:
        with explaining_disk_errors(self._path):
            while record:  # A nearly full disk takes part of a record before it complains.
                record = record[self._file.write(record) :]

    def sync(self) -> None:
        with explaining_disk_errors(self._path):
            os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()
