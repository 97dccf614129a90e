"""The bundle's two programs share this script, and differ by their name."""

import sys
from pathlib import Path

if Path(sys.executable).stem == "samescale-gui":
    from samescale_gui.app import main
else:
    from samescale.cli import main

sys.exit(main())
