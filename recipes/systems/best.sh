# shellcheck shell=bash disable=SC2154,SC2034
# The most accurate system. Each member has a front end from conf/best/, a UBM, eigenchannels that are trained
# on short cuts, Linear Scoring and S-norm. A recipe puts conf/best.toml in its presets, makes the data
# directories $exp/data/{training,cohort,eval}, and sets `enroll`, `trials` and
#
#   t_set   the data directory whose speakers are the T cohort: `training` or `cohort`

# shellcheck source=gmm_ubm.sh
source "$recipes/systems/gmm_ubm.sh"
# shellcheck source=jfa.sh
source "$recipes/systems/jfa.sh"

# member_features NAME [extract-feats options]: the archives in $exp/feats/NAME, ready for the other systems
member_features() {
  local set
  for set in training cohort eval; do
    spkv extract-feats "${@:2}" "$exp/data/$set" "$exp/feats/$1/$set.h5"
  done
  spkv cut-feats "$exp/feats/$1/training.h5" "$exp/feats/$1/cuts.h5"
  use_member "$1"
}

# use_member NAME: give each of its feature archives its role
use_member() {
  local feats=$exp/feats/$1
  ubm_feats=$feats/training.h5 jfa_feats=$feats/cuts.h5 z_feats=$feats/cohort.h5 t_feats=$feats/$t_set.h5
  enroll_feats=$feats/eval.h5 test_feats=$feats/eval.h5
}

# member_scores DIR SYSTEM [train-jfa options]: with DIR/ubm.h5, the raw scores DIR/ls.h5 and $scores/SYSTEM.h5
member_scores() {
  local normalized=$scores/$2.h5 scores=$1
  train_factors "$1" "${@:3}"
  enrol_speakers "$1" jfa
  score_speakers "$1" jfa ls score-ls
  spkv normalize --method s "$1/ls.h5" "$normalized"
}

# best_member NAME: from the audio to $scores/NAME.h5
best_member() {
  member_features "$1" --config "$conf/best/$1.toml"
  train_world "$exp/models/$1"
  member_scores "$exp/models/$1" "$1"
}

# fuse_members SYSTEM NAME...: their mean, as $scores/SYSTEM.h5
fuse_members() {
  local name members=()
  for name in "${@:2}"; do members+=("$scores/$name.h5"); done
  spkv fuse-scores "${members[@]}" "$scores/$1.h5"
}
