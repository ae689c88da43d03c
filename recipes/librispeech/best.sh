#!/usr/bin/env bash
# The most accurate system on the protocol of run.sh, named `best`: five front ends fused with equal weights.
# Its members and an i-vector baseline are shown beside it. Every setting was chosen with --dev.

# shellcheck disable=SC2034 # the shared scripts read these variables
# shellcheck source=../lib.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/../lib.sh"
# shellcheck source=local/corpus.sh
source "$recipes/librispeech/local/corpus.sh"
# shellcheck source=../systems/best.sh
source "$recipes/systems/best.sh"
# shellcheck source=../systems/ivector.sh
source "$recipes/systems/ivector.sh"
# shellcheck source=../systems/deploy.sh
source "$recipes/systems/deploy.sh"

presets=("$conf/best.toml")
begin librispeech/best "$@"
about "The best system on LibriSpeech" \
  "Read speech by Panayotov, Chen, Povey and Khudanpur, from LibriVox readers (CC BY 4.0)."

members=(mel linear raw fine warped)
enroll=$exp/data/enroll trials=$exp/data/key t_set=training

if stage 0 "Prepare the data"; then
  prepare_librispeech
  spkv subset-data "$exp/data/background" "$exp/data/training"
fi

if stage 1 "Linear Scoring with S-norm on each front end"; then
  for member in "${members[@]}"; do best_member "$member"; done
fi

if stage 2 "The i-vector baseline, on the first front end"; then
  use_member mel
  jfa_feats=$ubm_feats t_feats=$z_feats
  ivector_system "$exp/models/mel"
fi

if stage 3 "Fuse, calibrate, pack and evaluate"; then
  fuse_members best "${members[@]}"
  deploy "$trials" best
  evaluate "$trials"
fi
