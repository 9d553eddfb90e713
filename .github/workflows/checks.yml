name: Checks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Offer the CPU build of torch to both environments, which spares several GB
        run: |
          pip download --no-deps --constraint constraints.txt --index-url https://download.pytorch.org/whl/cpu --dest "$RUNNER_TEMP/wheels" torch
          echo "PIP_FIND_LINKS=$RUNNER_TEMP/wheels" >>"$GITHUB_ENV"
      - name: Keep the multilingual encoder between runs
        uses: actions/cache@v4
        with:
          path: ~/.cache/huggingface/hub
          key: paraphrase-multilingual-MiniLM-L12-v2
      - run: .ci/run

  compose:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: make .venv/dev-installed
      - run: .venv/bin/pytest -m compose
