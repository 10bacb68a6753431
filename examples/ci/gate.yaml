# A performance gate for pull requests, on a hosted Linux runner.
#
# Copy this to .github/workflows/gate.yaml in your broker's repository, and write
# ci/broker.yaml, a target file that launches the broker of its own checkout, as
# in command: [../bin/broker, ...] (see docs/targets.md).
name: performance

on: pull_request

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      # Both sides run in one job, since no two runners are equally fast.
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: baseline
      - uses: actions/checkout@v4
        with:
          path: candidate
      - uses: actions/setup-go@v5
        with:
          go-version: stable
          cache: false

      - name: Install brokerlab
        # Pin a version or a commit.
        run: CGO_ENABLED=0 go install github.com/brokerlab/brokerlab/cmd/brokerlab@latest

      - name: Build both brokers
        run: | # replace with your own
          make -C baseline build
          make -C candidate build

      - name: Gate
        # Keep the rate near 40% of what "brokerlab capacity" finds on this kind of runner.
        run: |
          code=0
          brokerlab gate --baseline baseline/ci/broker.yaml --candidate candidate/ci/broker.yaml \
            --rate 20000 --out "$RUNNER_TEMP/gate" || code=$?
          if test "$code" = 4; then
            echo "::warning title=Performance gate::Inconclusive; the job's summary says why."
            code=0
          fi
          exit "$code"

      - name: Summary
        if: ${{ !cancelled() }}
        run: |
          if test -f "$RUNNER_TEMP/gate/summary.md"; then
            cat "$RUNNER_TEMP/gate/summary.md" >> "$GITHUB_STEP_SUMMARY"
          fi

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: brokerlab-gate
          path: ${{ runner.temp }}/gate
