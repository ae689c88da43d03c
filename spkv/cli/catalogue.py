"""Every command in pipeline order, with its summary, so that `spkv --help` imports no stage."""

GROUPS = {
    "Experiments": {
        "recipe": "Run a bundled recipe, or copy one to edit.",
    },
    "Data": {
        "prepare-data": "Turn a folder of recordings into a data directory.",
        "import-nist": "Turn NIST SRE and Switchboard releases into data directories and keys.",
        "gather-nist": "Gather imported NIST conditions into one evaluation.",
        "validate-data": "List every problem in a data directory.",
        "subset-data": "Copy part of a data directory.",
        "combine-data": "Join data directories.",
        "detect-speech": "Find the speech in recordings.",
        "simulate-channel": "Pass recordings through simulated lines, rooms and noises.",
        "plan-experiment": "Split a data directory by speaker, and size the models to it.",
        "make-trials": "Make an enrolment list and a key from a data directory.",
        "extract-feats": "Compute MFCC features.",
        "cut-feats": "Cut features into short sessions.",
    },
    "Background models": {
        "train-ubm": "Train a universal background model.",
        "acc-stats": "Collect Baum-Welch statistics.",
        "train-jfa": "Train eigenvoices, eigenchannels and the residual.",
        "train-ivector": "Train an i-vector extractor.",
        "train-plda": "Train a PLDA back end on vectors.",
    },
    "Speaker models": {
        "map-adapt": "Enrol speakers by relevance MAP or JFA.",
        "extract-ivectors": "Compute an i-vector for each utterance.",
        "train-svm": "Train an SVM for each model against impostors.",
        "kl-mc": "Estimate each model's KL distance from the world, for D-norm.",
    },
    "Scores": {
        "score-llr": "Score by the GMM-UBM log-likelihood ratio.",
        "score-ls": "Score by Linear Scoring.",
        "score-ss": "Score by Symmetric Scoring.",
        "score-kernel": "Score by a kernel on the speaker factors.",
        "score-svm": "Score with SVMs.",
        "score-cosine": "Score vectors by their cosine.",
        "score-plda": "Score vectors by PLDA.",
        "score-system": "Score a trial list with a packed system, from the audio.",
        "normalize": "Normalise scores by cohorts or by KL distance.",
        "pool-scores": "Join the scores of disjoint trials.",
        "fuse-scores": "Average several systems' normalised scores.",
        "train-calibration": "Learn to turn one or more systems' scores into likelihood ratios.",
        "apply-calibration": "Calibrate or fuse scores.",
    },
    "Results": {
        "eval-det": "Measure EER, DCF and Cllr, and draw DET curves.",
        "analyze-kl": "Relate KL distances to mean scores.",
        "report": "Write an experiment as one HTML page.",
        "pack": "Put systems and their calibration in one file.",
        "adapt": "Fit a packed system to your own recordings.",
        "verify": "Compare recordings with a packed system.",
    },
    "Archives": {
        "info": "Show what an archive holds and how it was made.",
        "export": "Write an archive as text, NumPy, Kaldi or NIST files.",
        "import": "Read features or vectors from Kaldi or NumPy files.",
        "merge": "Join the shards of one stage.",
    },
}
SUMMARIES = {name: summary for commands in GROUPS.values() for name, summary in commands.items()}
