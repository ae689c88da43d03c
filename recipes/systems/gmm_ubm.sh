# shellcheck shell=bash disable=SC2154
# The GMM-UBM system of the D-norm paper. A recipe sets these variables, then calls the functions.
#
#   ubm_feats, enroll_feats, test_feats   features for the world model, the models and the tests
#   z_feats, t_feats                      cohort utterances, and sessions for one cohort model a speaker
#   enroll, trials                        the enrolment list, and the trials or key
#   scores                                folder for the score archives
#   where                                 optional LABEL=VALUE: the models that this background serves

# train_world DIR [train-ubm options]: DIR/ubm.h5
train_world() {
  spkv train-ubm ${where:+--where "$where"} "${@:2}" "$ubm_feats" "$1/ubm.h5"
}

# gmm_ubm_system DIR [METHOD...]: with DIR/ubm.h5, the scores llr.h5 and llr_METHOD.h5 (default: d z t zt)
gmm_ubm_system() {
  local dir=$1 method distances
  shift
  (($#)) || set -- d z t zt
  spkv map-adapt ${where:+--where "$where"} --enroll "$enroll" "$dir/ubm.h5" "$enroll_feats" "$dir/map_models.h5"
  spkv map-adapt ${where:+--where "$where"} "$dir/ubm.h5" "$t_feats" "$dir/map_cohort.h5"
  spkv score-llr ${where:+--where "$where"} --z-cohort "$z_feats" --t-cohort "$dir/map_cohort.h5" \
    "$dir/ubm.h5" "$dir/map_models.h5" "$test_feats" "$trials" "$scores/llr.h5"
  for method in "$@"; do
    distances=()
    if [[ $method == d* ]]; then
      spkv kl-mc "$dir/ubm.h5" "$dir/map_models.h5" "$dir/kl.h5"
      distances=(--kl "$dir/kl.h5")
    fi
    if [[ $method == dt ]]; then
      spkv kl-mc "$dir/ubm.h5" "$dir/map_cohort.h5" "$dir/cohort_kl.h5"
      distances+=(--kl "$dir/cohort_kl.h5")
    fi
    spkv normalize --method "$method" ${distances[@]+"${distances[@]}"} "$scores/llr.h5" "$scores/llr_$method.h5"
  done
}
