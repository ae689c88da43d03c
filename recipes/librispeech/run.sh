#!/usr/bin/env bash
# GMM-UBM and JFA on LibriSpeech. The 40 speakers of test-clean are evaluated, on 30 s segments (core) and on
# single utterances (short). Every other subset is background. RESULTS.md has the figures to expect.

corpus="" # The LibriSpeech folder, in FLAC or Opus. By default it is downloaded (7 GB).
mirror=https://www.openslr.org/resources/12 # Where to download from.
dev=false # Evaluate on speakers held out of the background, to choose settings. test-clean is not read.
eigenvoices="" # Rank of V. By default there is none, since the background is small.
exp=exp/librispeech # Folder for everything that the recipe makes.
# shellcheck source=../lib.sh
source "$(dirname -- "$0")/../lib.sh"
[[ -z $corpus || -d $corpus ]] || die "$corpus: no such folder."

begin librispeech "$exp"
about "GMM-UBM and JFA on LibriSpeech" \
  "Read speech by Panayotov, Chen, Povey and Khudanpur, from LibriVox readers (CC BY 4.0)."
presets "$conf/librispeech.toml"
data=$exp/data feats=$exp/feats models=$exp/models stats=$exp/models/stats scores=$exp/scores

if stage 0 "Prepare the data"; then
  "$recipes/librispeech/local/data.sh" --corpus "$corpus" --mirror "$mirror" --dev="$dev" "$exp/download" "$data"
fi

if stage 1 "Features"; then
  for set in background cohort eval; do
    spkv extract-feats "$data/$set" "$feats/$set.h5"
  done
fi

if stage 2 "Universal background model"; then
  spkv train-ubm "$feats/background.h5" "$models/ubm.h5"
fi

if stage 3 "GMM-UBM: log-likelihood ratios, with D-, Z-, T- and ZT-norm"; then
  spkv map-adapt --enroll "$data/enroll" "$models/ubm.h5" "$feats/eval.h5" "$models/map_models.h5"
  spkv map-adapt "$models/ubm.h5" "$feats/cohort.h5" "$models/map_cohort.h5"
  spkv score-llr --z-cohort "$feats/cohort.h5" --t-cohort "$models/map_cohort.h5" \
    "$models/ubm.h5" "$models/map_models.h5" "$feats/eval.h5" "$data/key" "$scores/llr.h5"
  spkv kl-mc "$models/ubm.h5" "$models/map_models.h5" "$models/kl.h5"
  spkv normalize --method d --kl "$models/kl.h5" "$scores/llr.h5" "$scores/llr_d.h5"
  for norm in z t zt; do
    spkv normalize --method "$norm" "$scores/llr.h5" "$scores/llr_$norm.h5"
  done
fi

if stage 4 "JFA: Linear and Symmetric Scoring, with ZT-norm"; then
  for set in background cohort eval; do
    spkv acc-stats "$models/ubm.h5" "$feats/$set.h5" "$stats/$set.h5"
  done
  spkv train-jfa ${eigenvoices:+--eigenvoices "$eigenvoices"} "$models/ubm.h5" "$stats/background.h5" "$models/jfa.h5"
  spkv map-adapt --enroll "$data/enroll" "$models/jfa.h5" "$stats/eval.h5" "$models/jfa_models.h5"
  spkv map-adapt "$models/jfa.h5" "$stats/cohort.h5" "$models/jfa_cohort.h5"
  for method in ls ss; do
    spkv "score-$method" --z-cohort "$stats/cohort.h5" --t-cohort "$models/jfa_cohort.h5" \
      "$models/jfa.h5" "$models/jfa_models.h5" "$stats/eval.h5" "$data/key" "$scores/$method.h5"
    spkv normalize --method zt "$scores/$method.h5" "$scores/${method}_zt.h5"
  done
fi

if stage 5 "Calibrate, pack and evaluate"; then
  spkv train-calibration --config "$conf/evaluation.toml" --cross-validated "$scores/calibrated.h5" \
    "$data/key" "$scores/llr_zt.h5" "$scores/ls_zt.h5" "$exp/calibration.h5" >"$exp/log/calibration.txt"
  spkv pack "$exp/calibration.h5" "$exp/system.h5"
  "$steps/evaluate.sh" "$data/key" "$exp"
fi
