#!/usr/bin/env bash
# The most accurate system on the protocol of run.sh, named `best`: five front ends fused with equal weights.
# Its members and an i-vector baseline are shown beside it. Every setting was chosen with --dev.

corpus="" # The LibriSpeech folder, in FLAC or Opus. By default it is downloaded (7 GB).
mirror=https://www.openslr.org/resources/12 # Where to download from.
dev=false # Evaluate on speakers held out of the background, to choose settings. test-clean is not read.
exp=exp/librispeech_best # Folder for everything that the recipe makes.
# shellcheck source=../lib.sh
source "$(dirname -- "$0")/../lib.sh"
[[ -z $corpus || -d $corpus ]] || die "$corpus: no such folder."

begin librispeech/best "$exp"
about "The best system on LibriSpeech" \
  "Read speech by Panayotov, Chen, Povey and Khudanpur, from LibriVox readers (CC BY 4.0)."
presets "$conf/best.toml"
data=$exp/data feats=$exp/feats models=$exp/models scores=$exp/scores

if stage 0 "Prepare the data"; then
  "$recipes/librispeech/local/data.sh" --corpus "$corpus" --mirror "$mirror" --dev="$dev" "$exp/download" "$data"
  spkv subset-data "$data/background" "$data/training"
fi

if stage 1 "Linear Scoring with S-norm on each front end"; then
  for member in mel linear raw fine warped; do
    "$steps/member.sh" --front-end "$conf/best/$member.toml" --t-cohort training \
      "$data/training" "$data/cohort" "$data/eval" "$data/enroll" "$data/key" \
      "$feats/$member" "$models/$member" "$scores/$member.h5"
  done
fi

if stage 2 "The i-vector baseline, on the first front end"; then
  stats=$models/mel/stats
  "$steps/ivector.sh" "$models/mel/ubm.h5" "$stats/training.h5" "$stats/cohort.h5" \
    "$data/enroll" "$stats/eval.h5" "$data/key" "$models/mel" "$scores"
fi

if stage 3 "Fuse, calibrate, pack and evaluate"; then
  spkv fuse-scores "$scores"/{mel,linear,raw,fine,warped}.h5 "$scores/best.h5"
  "$steps/deploy.sh" "$data/key" "$exp" "$scores/best.h5"
  "$steps/evaluate.sh" "$data/key" "$exp"
fi
