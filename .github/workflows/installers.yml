name: Installers

on:
  workflow_dispatch:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  PIP_PREFER_BINARY: "1" # the tests' cryptography has no newest wheel for Intel Macs

jobs:
  build:
    name: ${{ matrix.name }}
    strategy:
      fail-fast: false
      matrix:
        include:
          # The bundle needs the glibc that it was built with. The container has 2.36, whatever the runner has.
          - { name: Linux, os: ubuntu-24.04, container: "python:3.15-bookworm" }
          - { name: Windows, os: windows-latest }
          - { name: macOS-arm64, os: macos-15 }
          - { name: macOS-x86_64, os: macos-26-intel }
    runs-on: ${{ matrix.os }}
    container: ${{ matrix.container }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        if: runner.os != 'Linux'
        with:
          python-version: "3.15"
      - name: Install Qt's system libraries
        if: runner.os == 'Linux'
        run: PYTHONPATH=packaging python -c "import launch; launch.provide_qt_libraries()"
      - name: Install Inno Setup
        if: runner.os == 'Windows'
        run: choco install innosetup --no-progress --yes
      - run: python -m pip install ".[bundle]"
      - name: Build, install and smoke-test
        run: python packaging/build.py
      - uses: actions/upload-artifact@v7
        with:
          name: SameScale-${{ matrix.name }}
          path: dist/SameScale-*
          if-no-files-found: error
      - name: Run the tests on this system
        run: python packaging/launch.py test
