import sys

from samescale_gui.app import main

sys.exit(main())
