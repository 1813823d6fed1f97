"""A file that a run appends to."""

import contextlib
import os

from breakout.errors import RunError
from breakout.storage.files import explaining_disk_errors, write_atomically
from breakout.storage.run_folder import RunFolder


class LogFile:
    """It remembers what it wrote, since an editor or a sync tool may put an older copy there."""

    def __init__(self, folder: RunFolder, name: str, content: bytes = b"") -> None:
        self._folder, self._name, self._content = folder, name, bytearray(content)
        self._stored = -1  # How many bytes the file should hold.
        self.write = self._content.extend
        self.sync()

    def flush(self) -> None:
        """For those who read it live. A failure is left for `sync` to report."""
        with contextlib.suppress(RunError):
            self.sync(to_disk=False)

    def sync(self, to_disk: bool = True) -> None:
        path = self._folder.path / self._name
        with explaining_disk_errors(path):
            if not path.exists() or path.stat().st_size != self._stored:
                write_atomically(path, bytes(self._content))
            else:
                with path.open("ab") as file:
                    file.write(self._content[self._stored :])
                    file.flush()
                    if to_disk:
                        os.fsync(file.fileno())
        self._stored = len(self._content)
