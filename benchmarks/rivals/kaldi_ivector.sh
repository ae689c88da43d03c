#!/usr/bin/env bash
# Kaldi's side of kaldi_ivector.py, which gives the variables. Usage: kaldi_ivector.sh STEP ...
#
# The settings are those of Kaldi's speaker recipes, less all that only costs time: no dither, no diagnostics,
# no compression, and features and posteriors are computed once and kept.

# shellcheck disable=SC2154
set -euo pipefail
export LC_ALL=C

# in_parallel FUNCTION ARGUMENTS...: once for each job, whose number is the last argument
in_parallel() {
  local job pids=()
  for ((job = 0; job < threads; job++)); do
    "$@" "$job" &
    pids+=($!)
  done
  for job in "${pids[@]}"; do wait "$job"; done
}

features_of() {
  sort "$data/$1/segments" | split -n "r/$(($2 + 1))/$threads" >"$1.$2.segments"
  extract-segments "scp:$data/$1/wav.scp" "$1.$2.segments" ark:- |
    compute-mfcc-feats --sample-frequency=8000 --dither=0 --low-freq=20 --high-freq=3700 --num-ceps=20 \
      ark:- "ark:$1.$2.mfcc"
  compute-vad --vad-energy-threshold=5.5 --vad-energy-mean-scale=0.5 "ark:$1.$2.mfcc" "ark:$1.$2.vad"
  add-deltas --delta-window=3 --delta-order=2 "ark:$1.$2.mfcc" ark:- |
    apply-cmvn-sliding --norm-vars=false --center=true --cmn-window=300 ark:- ark:- |
    select-voiced-frames ark:- "ark,s,cs:$1.$2.vad" "ark:$1.$2.feats"
}

features() {
  in_parallel features_of background
  in_parallel features_of eval
}

# The UBM's passes see every fifth frame, as in sid/train_diag_ubm.sh.
select_gaussians() {
  subsample-feats --n=5 "ark:background.$1.feats" "ark:sample.$1.feats"
  gmm-gselect --n=30 ubm "ark:sample.$1.feats" "ark:sample.$1.gselect"
}

accumulate_ubm() {
  gmm-global-acc-stats "--gselect=ark,s,cs:sample.$1.gselect" ubm "ark:sample.$1.feats" "ubm.$1.acc"
}

align() {
  gmm-global-get-post --n=20 --min-post=0.025 ubm "ark:$1.$2.feats" "ark:$1.$2.post"
}

posteriors() {
  local pass
  gmm-global-init-from-feats --num-threads="$threads" --num-frames=500000 --num-iters=20 \
    --num-gauss="$components" --num-gauss-init=$((components / 2)) "ark:cat background.*.feats |" ubm
  in_parallel select_gaussians
  for ((pass = 0; pass < ubm_passes; pass++)); do
    in_parallel accumulate_ubm
    gmm-global-est --remove-low-count-gaussians=false ubm "gmm-global-sum-accs - ubm.*.acc |" ubm
  done
  in_parallel align background
  in_parallel align eval
}

accumulate_extractor() {
  ivector-extractor-acc-stats --compute-auxf=false --update-variances="$2" \
    "$1/extractor" "ark:background.$3.feats" "ark,s,cs:background.$3.post" "$1/$3.acc"
}

extract() {
  ivector-extract --compute-objf-change=false "$1/extractor" "ark:$2.$3.feats" "ark,s,cs:$2.$3.post" \
    "ark:$1/$2.$3.ivectors"
}

# ivectors FOLDER true|false: whether the extractor learns full covariances
ivectors() {
  local pass accumulators
  mkdir "$1"
  ivector-extractor-init --ivector-dim="$rank" --use-weights=false "gmm-global-to-fgmm ubm - |" "$1/extractor"
  for ((pass = 0; pass < extractor_passes; pass++)); do
    in_parallel accumulate_extractor "$1" "$2"
    accumulators=$1/0.acc
    ((threads == 1)) || accumulators="ivector-extractor-sum-accs $1/*.acc - |"
    ivector-extractor-est --num-threads="$threads" "$1/extractor" "$accumulators" "$1/extractor"
  done
  in_parallel extract "$1" background
  in_parallel extract "$1" eval
}

back_end() {
  local part method
  ivector-mean "ark:cat $1/background.*.ivectors |" "$1/mean"
  for part in background eval; do
    ivector-subtract-global-mean "$1/mean" "ark:cat $1/$part.*.ivectors |" "ark:$1/$part.ark"
  done
  ivector-normalize-length --scaleup=false "ark:$1/eval.ark" "ark:$1/unit.ark"
  ivector-mean ark:enroll "ark:$1/unit.ark" "ark:$1/unit_models.ark"
  ivector-compute-dot-products trials "ark:$1/unit_models.ark" "ark:$1/unit.ark" "scores/$1_cosine.txt"

  ivector-compute-plda ark:spk2utt "ark:ivector-normalize-length ark:$1/background.ark ark:- |" "$1/plda"
  ivector-plda-scoring "$1/plda" "ark:ivector-normalize-length ark:$1/unit_models.ark ark:- |" \
    "ark:ivector-normalize-length ark:$1/unit.ark ark:- |" trials "scores/$1_plda.txt"
  for method in cosine plda; do
    cut -d ' ' -f 3 "scores/$1_$method.txt" | paste - labels | compute-eer -
  done
}

ubm_on_exported() {
  gmm-global-init-from-feats --num-gauss=32 --num-iters=20 scp:exported.scp exported.ubm
  gmm-global-acc-stats exported.ubm scp:exported.scp exported.acc
}

"$@"
