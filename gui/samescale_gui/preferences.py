"""What the application remembers between runs, and where it keeps unsaved work."""

import secrets
from pathlib import Path

from PySide6.QtCore import QLockFile, QSettings, QStandardPaths

MOST_RECENT = 8


def recent_files() -> list[Path]:
    stored = str(QSettings().value("recent", ""))
    return [Path(line) for line in stored.split("\n") if line]


def remember_file(path: Path) -> None:
    paths = dict.fromkeys([path.absolute(), *recent_files()])
    QSettings().setValue("recent", "\n".join(map(str, list(paths)[:MOST_RECENT])))


def last_folder() -> Path:
    documents = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation)
    return next((path.parent for path in recent_files()), Path(documents))


def recovery_folder() -> Path:
    return Path(
        QStandardPaths.writableLocation(QStandardPaths.StandardLocation.AppLocalDataLocation), "unsaved"
    )


def _lock(path: Path) -> QLockFile:
    lock = QLockFile(str(path.with_suffix(".lock")))
    lock.setStaleLockTime(0)  # stale only when its process is gone
    return lock


class RecoveryFile:
    """This window's copy of unsaved work. Its lock tells other windows that the owner is alive."""

    def __init__(self) -> None:
        self.path = recovery_folder() / f"{secrets.token_hex(8)}.samescale"
        self._lock = _lock(self.path)

    def claim(self) -> Path:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not self._lock.isLocked():
            self._lock.tryLock(0)
        return self.path

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)
        self._lock.unlock()


def abandoned_work() -> list[Path]:
    """Recovery files whose window is gone, newest first."""
    found = []
    for path in recovery_folder().glob("*.samescale"):
        if (lock := _lock(path)).tryLock(0):
            found.append(path)
            lock.unlock()
    return sorted(found, key=lambda path: -path.stat().st_mtime)
