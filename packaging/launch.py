"""Set up a private Python environment for SameScale, then open it or run its tests.

    python packaging/launch.py [FILE]        open the application
    python packaging/launch.py test [...]    run the tests; further arguments go to pytest
    python packaging/launch.py lint          run ruff, mypy and import-linter

Needs only Python 3.15 or later. The environment is the folder .venv.
"""

import ctypes
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
PYTHON = PROGRAMS / "python"

# What Qt needs on Linux: each library with its package for apt, dnf and pacman.
QT_LIBRARIES = {
    "libEGL.so.1": ("libegl1", "libglvnd-egl", "libglvnd"),
    "libGL.so.1": ("libgl1", "libglvnd-glx", "libglvnd"),
    "libglib-2.0.so.0": ("libglib2.0-0", "glib2", "glib2"),
    "libdbus-1.so.3": ("libdbus-1-3", "dbus-libs", "dbus"),
    "libfontconfig.so.1": ("libfontconfig1", "fontconfig", "fontconfig"),
    "libX11-xcb.so.1": ("libx11-xcb1", "libX11-xcb", "libx11"),
    "libxkbcommon-x11.so.0": ("libxkbcommon-x11-0", "libxkbcommon-x11", "libxkbcommon-x11"),
    "libxcb-cursor.so.0": ("libxcb-cursor0", "xcb-util-cursor", "xcb-util-cursor"),
    "libxcb-icccm.so.4": ("libxcb-icccm4", "xcb-util-wm", "xcb-util-wm"),
    "libxcb-keysyms.so.1": ("libxcb-keysyms1", "xcb-util-keysyms", "xcb-util-keysyms"),
    "libxcb-randr.so.0": ("libxcb-randr0", "libxcb", "libxcb"),
    "libxcb-shape.so.0": ("libxcb-shape0", "libxcb", "libxcb"),
}
INSTALLERS = (["apt-get", "install", "-y"], ["dnf", "install", "-y"], ["pacman", "-S", "--noconfirm"])


def is_missing(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return True
    return False


def provide_qt_libraries() -> None:
    missing = list(filter(is_missing, QT_LIBRARIES)) if sys.platform == "linux" else []
    if not missing:
        return
    for position, installer in enumerate(INSTALLERS):
        if shutil.which(installer[0]):
            command = [*installer, *dict.fromkeys(QT_LIBRARIES[name][position] for name in missing)]
            if os.geteuid():
                sys.exit(
                    f"Qt needs some system libraries. Run this, then try again:\n\n  sudo {' '.join(command)}"
                )
            if installer[0] == "apt-get":
                subprocess.run(["apt-get", "update"], check=True)
            subprocess.run(command, check=True, env=os.environ | {"DEBIAN_FRONTEND": "noninteractive"})
            return
    sys.exit(f"Qt needs these system libraries; install them, then try again: {' '.join(missing)}")


def provide_environment(extra: str) -> None:
    """Installs again only when pyproject.toml or Python has changed, or the folder has moved."""
    made_by = ENVIRONMENT / "python-{}.{}".format(*sys.version_info)
    if not made_by.is_file():
        subprocess.run([sys.executable, "-m", "venv", "--clear", ENVIRONMENT], check=True)
        made_by.touch()
    stamp = ENVIRONMENT / f"installed-{extra or 'application'}"
    state = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    if stamp.is_file() and stamp.read_text() == state:
        return
    print("Setting up SameScale's environment. This takes a minute or two, once.", flush=True)
    subprocess.run(
        [PYTHON, "-m", "pip", "install", "--quiet", "--editable", f".[{extra}]" if extra else "."],
        check=True,
        cwd=ROOT,
    )
    stamp.write_text(state)


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 15):
        sys.exit("SameScale needs Python 3.15 or later.")
    task = arguments[0] if arguments and arguments[0] in ("test", "lint") else ""
    provide_qt_libraries()
    provide_environment(task)
    if task == "test":
        return subprocess.call([PYTHON, "-m", "pytest", "-n", "auto", *arguments[1:]], cwd=ROOT)
    if task == "lint":
        checks = ["ruff", "check", "."], ["ruff", "format", "--check", "."], ["mypy"], ["lint-imports"]
        return max(subprocess.call([PROGRAMS / program, *rest], cwd=ROOT) for program, *rest in checks)
    return subprocess.call([PYTHON, "-m", "samescale_gui", *arguments])


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except subprocess.CalledProcessError as fault:
        sys.exit(f"Setting up failed at: {' '.join(map(str, fault.cmd))}")
