"""Project files: a zip archive of the data file as it was read, the analysis with its edits, and a manifest."""

import hashlib
import io
import json
import os
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Self

from samescale import __version__
from samescale.analysis import Analysis
from samescale.data.files.source import DELIMITED, Source
from samescale.files import legible, read_bytes, refuse_overwriting_data, write_atomically
from samescale.messages import InputError
from samescale.study import FIRST_NAME, Study
lazy from samescale.data.edits import anchored, placed
lazy from samescale.data.files.table import Table
lazy from samescale.data.long import widened

SUFFIX = ".samescale"
FORMAT = 2  # one with a single analysis is still written as format 1
MAX_UNPACKED = 1_100_000_000  # the largest data file, and its analyses


class ChangedElsewhere(InputError):
    """Saving would erase what somebody else saved."""


@dataclass(frozen=True, eq=False)
class Project:
    """`analysis.data.file` is where the data came from, for reloading; `source` is what is analysed."""

    study: Study
    source: Source
    checksum: str | None = None  # of the project file that it was read from

    @classmethod
    def of(cls, analysis: Analysis) -> Self:
        return cls(Study.of(analysis), Source.load(analysis.data.file))

    @property
    def analysis(self) -> Analysis:
        return self.study.analysis

    @classmethod
    def open(cls, path: str | Path) -> Self:
        """A project file, or an analysis file with its data."""
        path = Path(path)
        if path.suffix.lower() != SUFFIX:
            return cls.of(Analysis.load(path))
        content = read_bytes(path)
        try:
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED:
                    raise InputError(
                        f'"{path.name}" holds more data than SameScale can read. Make a project of fewer.'
                    )
                manifest = json.loads(archive.read("manifest.json"))
                if manifest["format"] > FORMAT:
                    raise InputError(
                        f'"{path.name}" was saved by SameScale {manifest["version"]}, which is newer than '
                        f"this one ({__version__}). Update SameScale to open it."
                    )
                source = Source(manifest["data"], archive.read(f"data/{manifest['data']}"))
                if source.checksum != manifest["sha256"]:
                    raise ValueError("its data do not match their checksum")
                names = manifest.get("analyses", [FIRST_NAME])
                current = manifest.get("current", FIRST_NAME)
                study = Study(
                    {n: Analysis.from_toml(archive.read(m)) for n, m in _members(names, current)}, current
                )
                analysis = study.analysis
                origin = _origin(analysis.data.file, manifest.get("origin"), path.absolute().parent)
                return cls(study.with_analysis(analysis.with_data(file=origin)), source, _checksum(content))
        except InputError:
            raise
        except MemoryError:
            raise InputError(
                f'There is not enough memory to open "{path.name}". Close other programs.'
            ) from None
        except Exception as fault:  # zipfile reports damage by many unrelated types
            raise InputError(f'"{path.name}" is damaged or is not a SameScale project ({fault}).') from None

    def save(self, path: str | Path, *, replacing: str | None = None) -> str:
        """Returns the file's checksum. Given that of the file it is `replacing`, it refuses to erase
        another."""
        path, file = Path(path), self.analysis.data.file
        name = PureWindowsPath(self.source.name).name
        study = self.study.with_analysis(self.analysis.with_data(file=legible(file)))
        manifest = {
            "format": FORMAT if len(study.analyses) > 1 else 1,
            "version": __version__,
            "data": name,
            "sha256": self.source.checksum,
            "analyses": list(study.analyses),
            "current": study.current,
        }
        with suppress(ValueError):  # no file, or one on another drive
            manifest["origin"] = Path(os.path.relpath(file, path.absolute().parent)).as_posix()
        packing = zipfile.ZIP_DEFLATED if name.lower().endswith(DELIMITED) else zipfile.ZIP_STORED
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            archive.writestr("manifest.json", json.dumps(manifest, indent=2))
            for own, member in _members(study.analyses, study.current):
                archive.writestr(member, study.analyses[own].to_toml())
            archive.writestr(f"data/{name}", self.source.content, packing, compresslevel=1)
        refuse_overwriting_data(path, file, self.source.checksum)
        if replacing and path.is_file() and _checksum(read_bytes(path)) != replacing:
            raise ChangedElsewhere(
                f'"{path.name}" has been changed since you opened it, perhaps in another window. Replacing it '
                "erases those changes."
            )
        write_atomically(path, content.getvalue())
        return _checksum(content.getvalue())

    def save_analysis(self, path: Path) -> Path:
        """Write the analysis file, and return the data file that it reads.

        Data that were pasted, or whose file has changed, has gone or cannot be named, are written beside it.
        """
        analysis, folder = self.analysis, path.absolute().parent
        refuse_overwriting_data(path, analysis.data.file, self.source.checksum)
        if analysis.data.edits:
            analysis = anchored(*placed(analysis, self.read()))
        data = Path(analysis.data.file).absolute()
        name = (data.relative_to(folder) if data.is_relative_to(folder) else data).as_posix()
        if not (name == legible(name) and data.is_file() and read_bytes(data) == self.source.content):
            suffix = PureWindowsPath(self.source.name).suffix
            name = f"{legible(path.stem)} data {self.source.checksum[:8]}{suffix}"
            data = folder / name
            if data.exists() and read_bytes(data) != self.source.content:
                raise InputError(f'The data would replace "{data}", which holds others. Choose another name.')
            write_atomically(data, self.source.content)
        write_atomically(path, analysis.with_data(file=name).to_toml().encode())
        return data

    def read(self) -> Table:
        """As the current analysis needs it."""
        return widened(
            self.source.read(self.analysis.data, self.analysis.columns_in_the_file()), self.analysis.data
        )


def _members(names: Iterable[str], current: str) -> list[tuple[str, str]]:
    """Each analysis with its place in the archive."""
    return [
        (name, "analysis.toml" if name == current else f"analyses/{n}.toml") for n, name in enumerate(names, 1)
    ]


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _origin(saved: str, relative: str | None, folder: Path) -> str:
    """Where the data file is now: first by its place `relative` to the project's `folder`, which may have been
    copied or renamed, and only then where it was `saved`.

    Without a `relative` place, the end of the saved path is looked for in the folder and beside it.
    """
    parts = PureWindowsPath(saved).parts[1:] or (saved,)
    endings = [Path(*parts[-count:]) for count in range(len(parts), 0, -1)]
    guesses = [*endings, *(".." / ending for ending in endings[:-1])]
    for place in [relative] if relative else guesses:
        if saved and Path(found := os.path.normpath(folder / place)).is_file():
            return found
    return saved
