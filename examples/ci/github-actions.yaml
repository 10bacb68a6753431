# Conformance and chaos for a Kafka-compatible broker, on a hosted Linux runner.
#
# Copy this to .github/workflows/brokerlab.yaml in your broker's repository, and
# write ci/broker.yaml, a target file that launches it (see docs/targets.md).
name: brokerlab

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  brokerlab:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        check: [conformance, failover, partition, power-cut, lost-ack-idempotent, rolling-restart, random-faults]
    env:
      CHECK: ${{ matrix.check }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version: stable
          cache: false

      - name: Install brokerlab
        # Pin a version or a commit, so that a new case does not fail an unrelated change.
        run: CGO_ENABLED=0 go install github.com/brokerlab/brokerlab/cmd/brokerlab@latest

      - name: Build the broker
        run: make build # replace with your own

      - name: Conformance
        if: matrix.check == 'conformance'
        run: brokerlab conform --target ci/broker.yaml --nodes 3 --out "$RUNNER_TEMP/result"

      - name: Chaos
        if: matrix.check != 'conformance'
        # Network namespaces and FUSE need root. Any exit code but 0 fails the job, inconclusive too.
        run: sudo env "PATH=$PATH" brokerlab run "$CHECK" --target ci/broker.yaml --out "$RUNNER_TEMP/result"

      - name: Summary
        if: ${{ !cancelled() }}
        run: |
          test -d "$RUNNER_TEMP/result" || exit 0
          sudo chown -R "$USER" "$RUNNER_TEMP/result"
          if test -f "$RUNNER_TEMP/result/summary.md"; then
            cat "$RUNNER_TEMP/result/summary.md" >> "$GITHUB_STEP_SUMMARY"
          fi

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: brokerlab-${{ matrix.check }}
          path: ${{ runner.temp }}/result
