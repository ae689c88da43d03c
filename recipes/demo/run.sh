#!/usr/bin/env bash
# A whole experiment on synthetic voices, with nothing to download: GMM-UBM and JFA, from audio to DET curves.

# shellcheck source=../lib.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/../lib.sh"
# shellcheck source=../systems/baseline.sh
source "$recipes/systems/baseline.sh"

presets=("$conf/demo.toml")
begin demo "$@"
about "spkv demo on synthetic speech" \
  "The speech is synthetic, from a source-filter model. These error rates say nothing about real voices."

if stage 0 "Synthesise voices"; then
  helper "$recipes/demo/local/synthesize.py" "$exp/data"
fi

baseline_stages
