# shellcheck shell=bash disable=SC2154
# The i-vector system. It takes the variables of gmm_ubm.sh, and also
#
#   jfa_feats   sessions to train the extractor and PLDA on

# shellcheck source=jfa.sh
source "$recipes/systems/jfa.sh"

# ivector_system DIR [METHOD...]: with DIR/ubm.h5, ivector_{cosine,plda}.h5, raw and normalised (default: s)
ivector_system() {
  local dir=$1 stats vectors=$1/ivectors common sides
  shift
  (($#)) || set -- s
  collect_stats "$dir"
  spkv train-ivector ${where:+--where "$where"} "$dir/ubm.h5" "$jfa_stats" "$dir/extractor.h5"
  for stats in "$jfa_stats" "$enroll_stats" "$test_stats" "$z_stats" "$t_stats"; do
    spkv extract-ivectors "$dir/extractor.h5" "$stats" "$vectors/${stats##*/}"
  done
  spkv train-plda ${where:+--where "$where"} "$vectors/${jfa_stats##*/}" "$dir/plda.h5"

  common=(${where:+--where "$where"} --enroll "$enroll")
  common+=(--z-cohort "$vectors/${z_stats##*/}" --t-cohort "$vectors/${t_stats##*/}")
  sides=("$vectors/${enroll_stats##*/}" "$vectors/${test_stats##*/}" "$trials")
  spkv score-cosine "${common[@]}" "${sides[@]}" "$scores/ivector_cosine.h5"
  spkv score-plda "${common[@]}" "$dir/plda.h5" "${sides[@]}" "$scores/ivector_plda.h5"
  normalize_all "$scores/ivector_cosine.h5" "$@"
  normalize_all "$scores/ivector_plda.h5" "$@"
}
