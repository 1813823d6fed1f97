"""A file that a run appends to."""

import contextlib
import os

from breakout.errors import RunError
from breakout.storage.files import explaining_disk_errors, write_atomically
from breakout.storage.run_folder import RunFolder


class LogFile:
    """Unbuffered, so that live readers see each record and closing cannot fail.

    It remembers what it wrote, since an editor or a sync tool may put an older copy in its place.
    """

    def __init__(self, folder: RunFolder, name: str, content: bytes = b"") -> None:
        self._folder, self._name, self._content = folder, name, bytearray(content)
        self._rewrite()

    def write(self, record: bytes) -> None:
        self._content += record
        with explaining_disk_errors(self._folder.path / self._name):
            while record and not self._file.closed:  # A nearly full disk takes only a part.
                record = record[self._file.write(record) :]

    def mend(self) -> None:
        """Write the file anew if it is not the one that we wrote. `sync` reports a failure."""
        with contextlib.suppress(RunError):
            self._mend()

    def sync(self) -> None:
        self._mend()
        with explaining_disk_errors(self._folder.path / self._name):
            os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()

    def _mend(self) -> None:
        with contextlib.suppress(OSError, ValueError):  # It is gone, or closed by a failure.
            found, ours = (self._folder.path / self._name).stat(), os.fstat(self._file.fileno())
            if os.path.samestat(found, ours) and found.st_size == len(self._content):
                return
        self._file.close()
        self._rewrite()

    def _rewrite(self) -> None:
        path = self._folder.path / self._name
        write_atomically(path, bytes(self._content))
        with explaining_disk_errors(path):
            self._file = path.open("ab", buffering=0)
