name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  PYTHONUTF8: "1"

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-22.04, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          # The last one is the default. The other is for Hermes 0.22.
          python-version: |
            3.14
            3.11
      - if: runner.os == 'Linux'
        run: .ci/run
      - if: runner.os == 'macOS'
        run: packaging/setup-nanogpt
      - if: runner.os != 'Linux'
        env:
          BIN: ${{ runner.os == 'Windows' && 'Scripts' || 'bin' }}
        run: |
          python -m venv .venv
          python -m venv .tools/hermes-0.19
          ".venv/$BIN/python" -m pip install --constraint packaging/constraints.txt --editable '.[dev]'
          ".tools/hermes-0.19/$BIN/python" -m pip install 'hermes-agent[acp,mcp]==0.19.0' aiohttp
          TEST_HERMES=0.19 ".venv/$BIN/python" -m pytest --numprocesses auto

  build:
    strategy:
      fail-fast: false
      matrix:
        # The oldest Linux that Qt's wheels run on, since a build needs the glibc that it was made with.
        os: [ubuntu-22.04, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - if: runner.os == 'Linux'
        run: packaging/setup --dev
      - if: runner.os == 'Windows'
        run: choco install nsis --no-progress --yes
      - run: python packaging/build.py
      - name: Try the wheel, the package, the tarball and a clone
        if: runner.os == 'Linux'
        run: |
          sudo apt-get install --yes debootstrap debian-archive-keyring
          packaging/try-out pip
          sudo packaging/try-out deb start
      - name: Try the installer
        if: runner.os == 'Windows'
        shell: pwsh
        run: |
          Start-Process (Get-Item dist/*.exe) -ArgumentList /S -Wait
          & "$env:LOCALAPPDATA/Programs/Clew/clew.exe" --demo flow run 'List clean-up'
      - name: Try the disk image
        if: runner.os == 'macOS'
        run: |
          hdiutil attach dist/*.dmg -mountpoint "$RUNNER_TEMP/image"
          "$RUNNER_TEMP/image/Clew.app/Contents/MacOS/clew" --demo flow run 'List clean-up'
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: dist/*
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: [test, build]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum clew* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --generate-notes clew* SHA256SUMS
