#!/usr/bin/env bash
# The D-norm paper on NIST SRE 2000: figures 1 to 4 for women on electret handsets, then every normalisation
# for each gender and handset. The speakers and handsets come from plain tables; see the README beside this file.

corpus="" # Folder that holds the releases under their LDC numbers, such as LDC2006S44.
skip_missing=false # Go on without the files that the lists name but the discs lack.
skip_bad=false # Go on without unreadable or silent background recordings.
drop_overlap=false # Remove evaluation speakers from the background, instead of stopping.
sre00="" # SRE 2000: LDC2001S97. Several folders are separated by colons.
models="" # Table with the columns model, train, speaker, gender and handset.
segments="" # Table with the columns segment, speaker, gender and handset.
background="" # Switchboard-2 audio for the world models and cohorts: by default LDC99S79.
background_table="" # Table with the columns segment, channel and handset of that audio.
cells="f_electret f_carbon m_electret m_carbon" # Genders and handsets to evaluate. The first is drawn.
world_size=200 # Recordings for each world model.
cohort_size=100 # Z-norm recordings, and T-norm speakers, of each gender and handset.
exp=exp/sre00 # Folder for everything that the recipe makes.
# shellcheck source=../lib.sh
source "$(dirname -- "$0")/../lib.sh"
missing=""
[[ -f $models ]] || missing+=" --models"
[[ -f $segments ]] || missing+=" --segments"
[[ -f $background_table ]] || missing+=" --background-table"
[[ -z $missing ]] || die "These options must each name a table:$missing. See --help." 2

title="D-norm on NIST SRE 2000"
begin sre00 "$exp"
about "$title" "The paper does not name its background data. data_counts.txt says what was used here."
presets "$conf/d-norm.toml"
releases=$exp/releases data=$exp/data feats=$exp/feats

if stage 0 "Import the releases"; then
  import=("$recipes/nist/import.sh" --corpus "$corpus" --skip-missing="$skip_missing") incomplete=""
  "${import[@]}" sre00 "$sre00" LDC2001S97 "$releases/sre00" \
    --table "$models" --table "$segments" --condition detect1 || incomplete+=" sre00"
  "${import[@]}" swb2p2 "$background" LDC99S79 "$releases/swb2p2" --table "$background_table" || incomplete+=" swb2p2"
  [[ -z $incomplete ]] || die "Incomplete, as listed above:$incomplete. See --help and docs/nist.md."
fi

if stage 1 "Choose the data"; then
  spkv gather-nist --cells "$cells" test="$releases/sre00/detect1" "$data/eval"
  "$recipes/nist/screen.sh" --drop-overlap="$drop_overlap" "$data/eval/all" "$releases/swb2p2/background" "$data/background"

  # draw NAME [subset-data options]: so much from each gender and handset. HZ- and HT-norm need both handsets.
  draw() {
    local cell parts=()
    for cell in {f,m}_{electret,carbon}; do
      [[ " $cells" == *" ${cell%_*}_"* ]] || continue
      parts+=("$data/$1_$cell")
      spkv subset-data --where "gender=${cell%_*}" --where "handset=${cell#*_}" "${@:2}" \
        "$data/background" "$data/$1_$cell"
    done
    spkv combine-data "${parts[@]}" "$data/$1"
  }
  draw ubm --count "$world_size"
  draw z_cohort --count "$cohort_size" --seed 1
  draw t_cohort --count "$cohort_size" --seed 2 --per-speaker 1
  helper "$recipes/nist/counts.py" "$data" "eval/train=506 speakers on electret," eval/test=, ubm=, \
    z_cohort=, t_cohort=, | tee "$exp/data_counts.txt"
  for set in z_cohort t_cohort; do cp "$data/$set/utt2spk" "$exp/$set.txt"; done
fi

if stage 2 "Features"; then
  for set in train test; do
    spkv extract-feats "$data/eval/$set" "$feats/$set.h5"
  done
  if $skip_bad; then lenient=--skip-bad; else lenient=""; fi
  for set in ubm z_cohort t_cohort; do
    spkv extract-feats ${lenient:+"$lenient"} "$data/$set" "$feats/$set.h5"
  done
fi

if stage 3 "A world model for each gender and handset"; then
  for cell in $cells; do
    spkv train-ubm --where "gender=${cell%%_*}" --where "handset=${cell#*_}" "$feats/ubm.h5" "$exp/models/$cell/ubm.h5"
  done
fi

if stage 4 "Log-likelihood ratios, and each normalisation"; then
  "$steps/compare_normalizations.sh" --cells "$cells" "$feats/z_cohort.h5" "$feats/t_cohort.h5" \
    "$data/eval/enroll" "$feats/train.h5" "$feats/test.h5" "$data/eval/key" "$exp/models" "$exp/scores"
fi

if stage 5 "Figures and tables"; then
  read -r -a each_cell <<<"$cells"
  helper "$recipes/tables/d_norm.py" "$title" "$data/eval/key" "$exp/paper/d_norm" "$exp/scores" "$exp/models" \
    "${each_cell[@]}"
  "$steps/evaluate.sh" "$data/eval/key" "$exp" --by gender
fi
