#!/bin/sh
# Adds SameScale, where it now lies, to this user's application menu, and links .samescale files to it.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
data=${XDG_DATA_HOME:-$HOME/.local/share}
mkdir -p "$data/applications" "$data/mime/packages" "$data/icons/hicolor/scalable/apps"
{
  grep -v '^Exec=' "$here/samescale.desktop"
  printf 'Exec="%s/samescale-gui" %%f\n' "$here"
} >"$data/applications/samescale.desktop"
cp "$here/samescale.xml" "$data/mime/packages/"
cp "$here/icon.svg" "$data/icons/hicolor/scalable/apps/samescale.svg"
if command -v update-mime-database >/dev/null; then update-mime-database "$data/mime"; fi
if command -v update-desktop-database >/dev/null; then update-desktop-database "$data/applications"; fi
echo "SameScale is in your application menu."
