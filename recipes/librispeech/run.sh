#!/usr/bin/env bash
# GMM-UBM and JFA on LibriSpeech. The 40 speakers of test-clean are evaluated, on 30 s segments (core) and on
# single utterances (short). Every other subset is background.

# shellcheck source=../lib.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/../lib.sh"
# shellcheck source=../systems/baseline.sh
source "$recipes/systems/baseline.sh"
# shellcheck source=local/corpus.sh
source "$recipes/librispeech/local/corpus.sh"

option eigenvoices "" "Rank of V. By default there is none, since the background is small."
presets=("$conf/librispeech.toml")
begin librispeech "$@"
about "GMM-UBM and JFA on LibriSpeech" \
  "Read speech by Panayotov, Chen, Povey and Khudanpur, from LibriVox readers (CC BY 4.0)."

if stage 0 "Prepare the data"; then
  prepare_librispeech
fi

baseline_stages
