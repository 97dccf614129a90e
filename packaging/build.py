"""Build the stand-alone application for this system into dist/, and try it without Python on PATH.

    pip install ".[bundle]"
    python packaging/build.py

Linux gets a .tar.gz, Windows a per-user installer (needs Inno Setup), and macOS a disk image.
"""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

import PyInstaller.__main__
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

from samescale import __version__
from samescale_resources import FOLDER, ICON

HERE = Path(__file__).resolve().parent
MADE, DIST = HERE.parent / "build" / "made", HERE.parent / "dist"
NAME = f"SameScale-{__version__}"
QT_NOTICE = """Qt and PySide6 are used under the GNU Lesser General Public License, version 3. Its text
follows, with that of the GPL, which it builds on. They are separate, unmodified libraries in this
folder, and you may replace them. Their source code is published by the Qt Project.

Typst embeds the fonts Libertinus (SIL Open Font License), New Computer Modern (GUST Font License)
and DejaVu Sans Mono (its licence is among matplotlib's, below)."""


def draw_icon() -> None:
    image = QImage(512, 512, QImage.Format.Format_ARGB32)
    image.fill(0)
    with QPainter(image) as painter:
        QSvgRenderer(str(ICON)).render(painter)
    image.save(str(MADE / "samescale.png"))


def dependencies(name: str, found: dict[str, metadata.Distribution]) -> dict[str, metadata.Distribution]:
    for requirement in metadata.requires(name) or ():
        if "extra ==" in requirement:
            continue
        try:
            distribution = metadata.distribution(re.split(r"[^\w.-]", requirement)[0])
        except metadata.PackageNotFoundError:  # needed only on another system
            continue
        if distribution.name not in found:
            found[distribution.name] = distribution
            dependencies(distribution.name, found)
    return found


def gather_licences() -> None:
    sections = [
        QT_NOTICE,
        *(path.read_text(encoding="utf-8") for path in sorted((HERE / "licenses").iterdir())),
    ]
    python = Path(os.__file__).with_name("LICENSE.txt"), Path(sys.base_prefix, "LICENSE.txt")
    sections += [f"Python\n\n{path.read_text(encoding='utf-8')}" for path in python if path.is_file()][:1]
    for library in (
        "libxcb-cursor",
        "libxcb-icccm",
        "libxcb-image",
        "libxcb-keysyms",
        "libxcb-render-util",
        "libxcb-util",
        "libffi",
        "libssl",
        "libbz2",
        "liblzma",
    ):
        notices = sorted(Path("/usr/share/doc").glob(f"{library}*/copyright"))  # what the Linux bundle carries
        sections += [f"{library}\n\n{path.read_text(encoding='utf-8')}" for path in notices[:1]]
    for name, distribution in sorted(dependencies("samescale", {}).items()):
        files = [
            file for file in distribution.files or () if re.search(r"LICEN[SC]E|COPYING|NOTICE", file.name)
        ]
        stated = distribution.metadata.get("License-Expression") or distribution.metadata.get("License") or ""
        texts = [
            file.locate().read_text(encoding="utf-8", errors="replace")
            for file in files
            if file.suffix != ".pyc"
        ]
        sections.append("\n\n".join([f"{name} {distribution.version}", *(texts or [stated])]))
    (MADE / "THIRD-PARTY-LICENSES.txt").write_text(f"\n\n{'=' * 100}\n\n".join(sections), encoding="utf-8")


def smoke_test(programs: Path) -> None:
    """The window opens a workbook and writes a PDF; the command line fits both models and writes
    every format."""
    with tempfile.TemporaryDirectory(suffix=" Größe") as name:
        folder = Path(name)
        for file in (FOLDER / "examples").glob("mood.*"):
            shutil.copy(file, folder)
        environment = {key: value for key, value in os.environ.items() if not key.startswith("PYTHON")}
        environment["PATH"] = str(Path(os.environ["SYSTEMROOT"], "System32")) if os.name == "nt" else name
        if sys.platform == "linux" and "DISPLAY" not in environment:
            environment["QT_QPA_PLATFORM"] = "offscreen"
        outputs = [f"--out=r.{suffix}" for suffix in ("json", "docx", "xlsx", "R")]
        for program, *arguments in (
            ["samescale-gui", "mood.toml", "--export=r.pdf"],
            ["samescale", "run", "mood.toml", *outputs],
            ["samescale-gui", "--second-process"],  # which ends, since nobody sends it work
        ):
            subprocess.run(
                [programs / program, *arguments],
                input=b"",
                cwd=folder,
                env=environment,
                check=True,
                timeout=300,
            )
        results = json.loads((folder / "r.json").read_text(encoding="utf-8"))
        found = (
            results["cfa"]["flagged"],
            results["irt"]["scales"][0]["flagged"],
            (folder / "r.pdf").read_bytes()[:4],
        )
        if found != (["distressed"], ["distressed"], b"%PDF"):
            sys.exit(f"The built application gave {found}.")


def pack_linux() -> None:
    for file in *(HERE / "linux").iterdir(), ICON:
        shutil.copy(file, DIST / "SameScale")
    archive = shutil.make_archive(str(DIST / f"{NAME}-linux-{platform.machine()}"), "gztar", DIST, "SameScale")
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["tar", "-xf", archive, "-C", folder], check=True)
        smoke_test(Path(folder, "SameScale"))


def pack_windows() -> None:
    compiler = shutil.which("iscc") or Path(os.environ["PROGRAMFILES(X86)"], "Inno Setup 6", "ISCC.exe")
    subprocess.run([compiler, f"/DVersion={__version__}", HERE / "windows.iss"], check=True)
    target = MADE / "installed"
    subprocess.run(
        [DIST / f"{NAME}-setup.exe", "/VERYSILENT", "/SUPPRESSMSGBOXES", f"/DIR={target}"], check=True
    )
    smoke_test(target)
    subprocess.run(["reg", "query", r"HKCU\Software\Classes\.samescale"], check=True)


def pack_macos() -> None:
    stage, mount, image = MADE / "image", MADE / "mounted", DIST / f"{NAME}-{platform.machine()}.dmg"
    shutil.copytree(DIST / "SameScale.app", stage / "SameScale.app", symlinks=True)
    (stage / "Applications").symlink_to("/Applications")
    subprocess.run(
        ["hdiutil", "create", "-volname", "SameScale", "-srcfolder", stage, "-ov", image], check=True
    )
    subprocess.run(["hdiutil", "attach", "-nobrowse", "-mountpoint", mount, image], check=True)
    try:
        smoke_test(mount / "SameScale.app" / "Contents" / "MacOS")
    finally:
        subprocess.run(["hdiutil", "detach", "-force", mount], check=False)


def main() -> None:
    shutil.rmtree(MADE, ignore_errors=True)
    MADE.mkdir(parents=True)
    draw_icon()
    gather_licences()
    PyInstaller.__main__.run(
        [str(HERE / "samescale.spec"), "--noconfirm", f"--distpath={DIST}", f"--workpath={MADE.parent}"]
    )
    {"linux": pack_linux, "win32": pack_windows, "darwin": pack_macos}[sys.platform]()
    print(f"Built and tried: {DIST}")


if __name__ == "__main__":
    main()
