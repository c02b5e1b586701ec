name: Test and build
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        # The oldest Linux on offer, since a bundle needs the C library that it was built with, or a later one.
        os: [ubuntu-22.04, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Lint and test
        if: runner.os == 'Linux'
        run: bash .ci/run
      - name: Test
        if: runner.os != 'Linux'
        run: python packaging/run_tests.py
      - name: Install Inno Setup
        if: ${{ !cancelled() && runner.os == 'Windows' }}
        run: choco install innosetup --no-progress
      - name: Build
        if: ${{ !cancelled() }}
        run: python packaging/bundle.py
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: rolltop-${{ runner.os }}
          path: dist/
