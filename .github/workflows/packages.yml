# This workflow has not been run: see docs/installing.md.
name: Desktop packages
on:
  workflow_dispatch:
  push:
    tags: ["v*"]
jobs:
  package:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-22.04, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
      - if: runner.os == 'Linux'
        run: cd installers && python -c "import bootstrap as b; b.install_system_packages(list(b.LIBRARIES.values()))"
      - if: runner.os == 'Windows'
        run: choco install innosetup --no-progress
      - run: python -m pip install uv && uv pip install --system --torch-backend cpu ".[package]"
      - run: python installers/package.py
      - uses: actions/upload-artifact@v4
        with:
          name: skysift-${{ matrix.os }}
          path: dist/*
