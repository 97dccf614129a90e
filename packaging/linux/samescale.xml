<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-samescale">
    <comment>SameScale project</comment>
    <icon name="samescale"/>
    <glob pattern="*.samescale"/>
  </mime-type>
</mime-info>
