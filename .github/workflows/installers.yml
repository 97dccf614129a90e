name: Installers

on:
  workflow_dispatch:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-22.04, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - name: Install Qt's system libraries
        if: runner.os == 'Linux'
        run: sudo env PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=packaging python3 -c "import launch; launch.provide_qt_libraries()"
      - name: Install Inno Setup
        if: runner.os == 'Windows'
        run: choco install innosetup --no-progress --yes
      - run: python -m pip install ".[bundle]"
      - name: Build, install and smoke-test
        run: python packaging/build.py
      - uses: actions/upload-artifact@v4
        with:
          name: SameScale-${{ runner.os }}
          path: dist/SameScale-*
          if-no-files-found: error
      - name: Run the tests on this system
        run: python packaging/launch.py test
