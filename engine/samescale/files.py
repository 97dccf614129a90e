"""Reading and writing the user's files, with faults that name the file."""

import hashlib
import os
import secrets
import shutil
from contextlib import suppress
from pathlib import Path

from samescale.messages import InputError


def read_bytes(path: Path, key: str = "") -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        raise InputError(f'The file "{path}" does not exist. Check its name and folder.', key) from None
    except (OSError, ValueError) as fault:
        raise InputError(f'The file "{path}" cannot be read: {_reason(fault)}.', key) from None


def legible(name: str) -> str:
    """A file's name as text that any file can hold: bytes of another encoding become question marks."""
    return name.encode(errors="replace").decode()


def refuse_overwriting_data(path: Path, data_file: str, checksum: str | None) -> None:
    """The data are known by their file and, should that have moved, by their `checksum`."""
    if not path.is_file():
        return
    is_source = Path(data_file).is_file() and path.samefile(data_file)
    if is_source or (checksum and hashlib.sha256(read_bytes(path)).hexdigest() == checksum):
        raise InputError(f'"{path}" is your data file, which SameScale never changes. Choose another name.')


def write_atomically(path: Path, content: bytes) -> None:
    """After any failure, even a kill, `path` holds either its earlier content or all of the new."""
    path = path.resolve()
    draft = path.with_name(f".samescale-{secrets.token_hex(6)}.tmp")
    try:
        if path.exists() and not os.access(path, os.W_OK):
            raise PermissionError(13, "it is read-only")
        with draft.open("xb") as stream:
            if path.exists():
                shutil.copymode(path, draft)
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    except OSError as fault:
        raise InputError(
            f'"{path}" could not be written: {_reason(fault)}. If another program has it open, close it '
            "there; otherwise choose another place. Any earlier file of that name is unchanged."
        ) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def _reason(fault: Exception) -> str:
    return str(getattr(fault, "strerror", None) or fault).lower()
