# shellcheck shell=bash disable=SC2154,SC2034
# Stages 1 to 5 of a recipe that sets the two papers' systems side by side, with one UBM for everyone.
# It needs the data directories $exp/data/{background,cohort,eval} and the lists $exp/data/{enroll,key}.

# shellcheck source=gmm_ubm.sh
source "$recipes/systems/gmm_ubm.sh"
# shellcheck source=jfa.sh
source "$recipes/systems/jfa.sh"
# shellcheck source=deploy.sh
source "$recipes/systems/deploy.sh"

# baseline_systems: stages 1 to 4 alone
baseline_systems() {
  local set
  ubm_feats=$exp/feats/background.h5 jfa_feats=$exp/feats/background.h5
  z_feats=$exp/feats/cohort.h5 t_feats=$exp/feats/cohort.h5
  enroll_feats=$exp/feats/eval.h5 test_feats=$exp/feats/eval.h5
  enroll=$exp/data/enroll trials=$exp/data/key

  if stage 1 "Features"; then
    for set in background cohort eval; do
      spkv extract-feats "$exp/data/$set" "$exp/feats/$set.h5"
    done
  fi

  if stage 2 "Universal background model"; then
    train_world "$exp/models"
  fi

  if stage 3 "GMM-UBM: log-likelihood ratios, with D-, Z-, T- and ZT-norm"; then
    gmm_ubm_system "$exp/models"
  fi

  if stage 4 "JFA: Linear and Symmetric Scoring"; then
    train_factors "$exp/models" ${eigenvoices:+--eigenvoices "$eigenvoices"}
    jfa_system "$exp/models"
  fi
}

baseline_stages() {
  baseline_systems
  if stage 5 "Calibrate, pack and evaluate"; then
    deploy "$trials" llr_zt ls_zt
    evaluate "$trials"
  fi
}
