"""The bundle's two programs share this script, and differ by their name."""

import os
import sys
from pathlib import Path

# PyInstaller gives matplotlib a new cache folder at each start, so that it would list all fonts again.
os.environ.pop("MPLCONFIGDIR", None)

if sys.argv[-1] == "--second-process":
    from samescale.estimation.second_process import serve as main
elif Path(sys.executable).stem == "samescale-gui":
    from samescale_gui.app import main
else:
    from samescale.cli import main

sys.exit(main())
