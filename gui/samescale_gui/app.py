"""Starting the application: samescale-gui [FILE]"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QEvent, Signal
from PySide6.QtGui import QFileOpenEvent, QIcon
from PySide6.QtWidgets import QApplication

from samescale import __version__
from samescale.cli import print_in_utf8
from samescale.tuning import tune_this_process
from samescale_gui.window import MainWindow
from samescale_resources import ICON

# Painting calls into Python often; each call must not wait long for a fit that runs in another thread.
# Windows truncates this to 0 ms, and so asks to switch at once. A wait of 1 ms could last a 16 ms tick there.
SWITCH_INTERVAL = 0.0003


class Application(QApplication):
    file_opened = Signal(Path)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent):  # how macOS passes a double-clicked file
            self.file_opened.emit(Path(event.file()))
        return super().event(event)


def configure(application: QApplication) -> None:
    sys.setswitchinterval(SWITCH_INTERVAL)
    application.setApplicationName("SameScale")
    application.setOrganizationName("SameScale")
    application.setApplicationVersion(__version__)
    application.setDesktopFileName("samescale")
    application.setWindowIcon(QIcon(str(ICON)))
    application.setStyle("Fusion")


def main(arguments: Sequence[str] | None = None) -> int:
    print_in_utf8()
    tune_this_process()
    parser = argparse.ArgumentParser(prog="samescale-gui", description="Open the SameScale window.")
    parser.add_argument("file", nargs="?", type=Path, help="a data file, analysis file or project")
    parser.add_argument(
        "--export", type=Path, metavar="REPORT", help="export the results of FILE there, then quit"
    )
    options = parser.parse_args(arguments)
    if options.export and not options.file:
        parser.error("--export needs a FILE")
    # macOS also sends each argument as a file to open, and Qt drops those that it finds in this list.
    # PySide crashes on a name that is not valid UTF-8.
    application = Application([argument.encode(errors="replace").decode() for argument in sys.argv])
    configure(application)
    window = MainWindow()
    sys.excepthook = lambda _kind, fault, _trace: window.unexpected.emit(fault)
    application.file_opened.connect(window.open_path)
    window.show()
    if options.export:
        window.export_and_quit(options.file, options.export)
    elif options.file:
        window.open_path(options.file)
    status = application.exec()
    window.stop()
    return status
