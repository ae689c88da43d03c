# shellcheck shell=bash disable=SC2154
# The JFA system of the Symmetric Scoring paper. It takes the variables of gmm_ubm.sh, and also
#
#   jfa_feats   sessions to train V, U and D on

# collect_stats DIR: statistics against DIR/ubm.h5, as $jfa_stats, $enroll_stats, $test_stats, $z_stats, $t_stats
collect_stats() {
  local role features stats only="" collected=" "
  name_stats "$1"
  for role in enroll test jfa z t; do
    features=${role}_feats stats=${role}_stats
    [[ $role != jfa ]] || only=${where:-} # the lists name enrolments and tests of every gender
    [[ $collected == *" ${!stats} "* ]] || spkv acc-stats ${only:+--where "$only"} "$1/ubm.h5" "${!features}" "${!stats}"
    collected+="${!stats} "
  done
}

# Statistics are named after their features, so roles that share features share them too.
name_stats() {
  local role features
  for role in jfa enroll test z t; do
    features=${role}_feats
    printf -v "${role}_stats" %s "$1/stats/${!features##*/}"
  done
}

# train_factors DIR [train-jfa options]: DIR/jfa.h5
train_factors() {
  collect_stats "$1"
  spkv train-jfa ${where:+--where "$where"} "${@:2}" "$1/ubm.h5" "$jfa_stats" "$1/jfa.h5"
}

# enrol_speakers DIR NAME: with the background DIR/NAME.h5, DIR/NAME_models.h5 and DIR/NAME_cohort.h5
enrol_speakers() {
  name_stats "$1"
  spkv map-adapt ${where:+--where "$where"} --enroll "$enroll" "$1/$2.h5" "$enroll_stats" "$1/$2_models.h5"
  spkv map-adapt ${where:+--where "$where"} "$1/$2.h5" "$t_stats" "$1/$2_cohort.h5"
}

# score_speakers DIR NAME SYSTEM COMMAND [options]: the scores SYSTEM.h5 of what enrol_speakers made
score_speakers() {
  name_stats "$1"
  spkv "${@:4}" ${where:+--where "$where"} --z-cohort "$z_stats" --t-cohort "$1/$2_cohort.h5" \
    "$1/$2.h5" "$1/$2_models.h5" "$test_stats" "$trials" "$scores/$3.h5"
}

# jfa_system DIR [METHOD...]: with DIR/jfa.h5, the scores ls.h5 and ss.h5, raw and normalised (default: zt)
jfa_system() {
  local dir=$1 system
  shift
  (($#)) || set -- zt
  enrol_speakers "$dir" jfa
  for system in ls ss; do
    score_speakers "$dir" jfa "$system" "score-$system"
    normalize_all "$scores/$system.h5" "$@"
  done
}
