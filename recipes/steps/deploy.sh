#!/usr/bin/env bash
# Calibrate or fuse systems on the trials of KEY, and pack them for `spkv verify`.
# The trials' speakers must be labelled, and be in no training set or cohort.
#
# Usage: deploy.sh KEY EXP SCORES...
# EXP gets system.h5, calibration.h5, the weights in log/calibration.txt, and scores/calibrated.h5, which has
# each trial's ratio by a calibration that has met neither of its speakers.

# shellcheck source=../lib.sh
source "$(dirname -- "$0")/../lib.sh"
expect 3+ "$@"
key=$1 dir=$2

mkdir -p "$dir/log"
spkv train-calibration --config "$conf/evaluation.toml" --cross-validated "$dir/scores/calibrated.h5" \
  "$key" "${@:3}" "$dir/calibration.h5" >"$dir/log/calibration.txt"
spkv pack "$dir/calibration.h5" "$dir/system.h5"
