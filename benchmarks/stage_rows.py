"""Each stage beside its fastest peer: whole commands on the same files, whose results must agree."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import kaldi_models
import kaldiio
import numpy as np
import peers
from measure import Cost, measure, spkv

from spkv.core.arrays import Array
from spkv.io.archive import Archive
from spkv.io.background import read_ubm
from spkv.io.files.text import write_lines

RIVALS = Path(__file__).absolute().parent / "rivals"
KALDI_MFCC = (
    "compute-mfcc-feats --sample-frequency=8000 --dither=0 --num-mel-bins=24 --low-freq=300 --high-freq=3400 "
    "--window-type=hamming --remove-dc-offset=false --raw-energy=false scp:wav.JOB.scp"
)
LLR_MODELS, KALDI_LLR_MODELS, KL_MODELS, PEER_ITEMS = 100, 2, 100, 10


@dataclass(frozen=True)
class Row:
    """Both costs are for the same amount of work, which `stage` names."""

    stage: str
    peer: str
    target: float
    theirs: Cost
    ours: Cost
    agreement: str


def each_of(cost: Cost, count: int) -> Cost:
    return replace(cost, cpu=cost.cpu / count, wall=cost.wall / count)


def agreeing(what: str, ours: Array, theirs: Array, least: float) -> str:
    correlation = np.corrcoef(np.ravel(ours), np.ravel(theirs))[0, 1]
    if not correlation >= least:
        raise SystemExit(f"The two sides disagree: {what} correlate at {correlation:.5f}, below {least}.")
    return f"{what}: r = {correlation:.4f}"


class Stages:
    """Runs in the current directory. Inputs that no row times are made once, and kept."""

    def __init__(self, data: Path, threads: int) -> None:
        self.data, self.threads = data, threads
        spkv("extract-feats", data, "feats.h5", threads=2)
        spkv("train-ubm", "--components", 1024, "--iterations", 2, "feats.h5", "ubm.h5", threads=2)
        spkv("acc-stats", "ubm.h5", "feats.h5", "stats.h5", threads=2)
        self.ubm, self.ids = read_ubm(Archive("ubm.h5")), Archive("feats.h5").items.ids.tolist()
        if not Path("top5.scp").exists():
            spkv("export", "--scp", "feats.scp", "feats.h5", "feats.ark")
            kaldi_models.write_gmm(Path("ubm.mdl"), self.ubm)
            self.kaldi("gmm-gselect --n=30 ubm.mdl scp:feats.scp ark,scp:top30.ark,top30.scp", jobs=1)
            self.kaldi("copy-gselect --n=5 scp:top30.scp ark,scp:top5.ark,top5.scp", jobs=1)
        for name, whole in (("wav", data / "wav.scp"), ("feats", Path("feats.scp"))):
            for job, lines in enumerate(np.array_split(whole.read_text().splitlines(), threads)):
                write_lines(f"{name}.{job}.scp", lines)

    def rows(self) -> list[Callable[[], Row]]:
        return [
            self.mfcc, self.front_end, self.default_front_end, self.em_pass, self.statistics,
            self.llr, self.e_step, self.point_estimate, self.enrolment, self.kl,
        ]  # fmt: skip

    def kaldi(self, command: str, jobs: int | None = None) -> Cost:
        """Kaldi's way to use several cores: one process for each part of the list, named by JOB."""
        parts = [f"({command.replace('JOB', str(job))}) & " for job in range(jobs or self.threads)]
        script = (
            f"set -eo pipefail; PATH=$0:$PATH; {''.join(parts)} for job in $(jobs -p); do wait $job; done"
        )
        return measure("bash", "-c", script, peers.kaldi().absolute())

    def spkv(self, *arguments: object) -> Cost:
        return spkv(arguments[0], "--force", *arguments[1:], threads=self.threads)

    def _same_frames(self, ours: str, theirs: str) -> tuple[Array, Array]:
        frames = next(kaldiio.load_ark(theirs))[1]
        return Archive(ours).read("features", slice(len(frames))), frames

    def mfcc(self) -> Row:
        theirs = self.kaldi(f"{KALDI_MFCC} ark:mfcc.JOB.ark")
        plain = ("--no-mva", "--no-vad", "--deltas", 0, "--normalization", "none")
        ours = self.spkv("extract-feats", *plain, self.data, "mfcc.h5")
        a, b = ((x - x.mean(axis=0)) / x.std(axis=0) for x in self._same_frames("mfcc.h5", "mfcc.0.ark"))
        return Row("MFCC", "Kaldi", 2, theirs, ours, agreeing("cepstra", a, b, 0.9))

    def front_end(self) -> Row:
        """MFCC, Δ, ΔΔ, VAD, and mean and variance normalisation: the part of our chain that Kaldi has too."""
        options = ("--detector", "energy", "--no-mva", "--normalization", "mean-variance")
        return self._beside_kaldis_chain("Front end, energy detector", 3, 0.9, *options)

    def default_front_end(self) -> Row:
        """Ours also has the learned detector, MVA and warping."""
        return self._beside_kaldis_chain("Default front end", 1.5, 0.7)

    def _beside_kaldis_chain(self, name: str, target: float, agreement: float, *options: str) -> Row:
        theirs = self.kaldi(
            f"{KALDI_MFCC} ark:mfcc.JOB.ark; compute-vad ark:mfcc.JOB.ark ark:vad.JOB.ark; "
            "add-deltas ark:mfcc.JOB.ark ark:- | "
            "select-voiced-frames ark:- ark,s,cs:vad.JOB.ark ark:voiced.JOB.ark; "
            "compute-cmvn-stats ark:voiced.JOB.ark ark:cmvn.JOB.ark; "
            "apply-cmvn --norm-vars=true ark,s,cs:cmvn.JOB.ark ark:voiced.JOB.ark ark:chain.JOB.ark"
        )
        ours = self.spkv("extract-feats", *options, self.data, "chain.h5")
        # The two VADs choose different frames, so compare what does not depend on the choice.
        a, b = (np.corrcoef(x.T) - np.eye(39) for x in self._same_frames("chain.h5", "chain.0.ark"))
        return Row(name, "Kaldi", target, theirs, ours, agreeing("feature correlations", a, b, agreement))

    def em_pass(self) -> Row:
        theirs = self.kaldi(
            "gmm-global-acc-stats --gselect=scp,s,cs:top30.scp ubm.mdl scp:feats.JOB.scp JOB.acc"
        )
        accumulators = " ".join(f"{job}.acc" for job in range(self.threads))
        theirs += self.kaldi(
            f"gmm-global-est ubm.mdl 'gmm-global-sum-accs - {accumulators} |' next.mdl", jobs=1
        )
        ours = self.spkv("train-ubm", "--init", "ubm.h5", "--iterations", 1, "feats.h5", "next.h5")
        steps = Archive("next.h5").read("means"), kaldi_models.read_means(Path("next.mdl"))
        agreement = agreeing("steps of the means", *(means - self.ubm.means for means in steps), 0.98)
        return Row("UBM, one EM pass", "Kaldi", 6, theirs, ours, agreement)

    def _posteriors(self) -> Cost:
        return self.kaldi(
            "gmm-global-get-post --n=20 --min-post=0.025 ubm.mdl scp:feats.JOB.scp ark:post.JOB.ark"
        )

    def statistics(self) -> Row:
        theirs, ours = self._posteriors(), self.spkv("acc-stats", "ubm.h5", "feats.h5", "stats.h5")
        text = self.kaldi("copy-post ark:post.0.ark ark,t:- | head -n 1 || true", jobs=1).stdout
        pairs = np.array(text.replace("[", "").replace("]", "").split()[1:], float).reshape(-1, 2)
        counts = np.bincount(pairs[:, 0].astype(int), pairs[:, 1], len(self.ubm.weights))
        agreement = agreeing("counts", Archive("stats.h5").read("counts", slice(1)), counts, 0.99)
        return Row("Statistics", "Kaldi", 2, theirs, ours, agreement)

    def _map_models(self, count: int) -> Archive:
        write_lines("enroll", (f"m{number:03} {self.ids[number % len(self.ids)]}" for number in range(count)))
        spkv("map-adapt", "--enroll", "enroll", "ubm.h5", "stats.h5", "map.h5")
        return Archive("map.h5")

    def llr(self) -> Row:
        models = self._map_models(LLR_MODELS)
        write_lines("trials", (f"{model} {test}" for model in models.items.ids for test in self.ids))
        ours = self.spkv("score-llr", "ubm.h5", "map.h5", "feats.h5", "trials", "llr.h5")

        def likelihoods(model: str) -> tuple[Cost, Array]:
            cost = self.kaldi(
                f"gmm-global-get-frame-likes --average --gselect=scp,s,cs:top5.scp {model} "
                "scp:feats.JOB.scp ark,t:JOB.txt"
            )
            return cost, np.concatenate([np.loadtxt(f"{job}.txt", usecols=1) for job in range(self.threads)])

        world, theirs, scores = likelihoods("ubm.mdl")[1], Cost(), []
        for offset in models.read("offset", slice(KALDI_LLR_MODELS)):
            kaldi_models.write_gmm(Path("model.mdl"), self.ubm.adapted(offset))
            cost, values = likelihoods("model.mdl")
            theirs += cost
            scores.append(values - world)
        expected = Archive("llr.h5").read("scores").reshape(-1, LLR_MODELS).T[:KALDI_LLR_MODELS]
        costs = each_of(theirs, KALDI_LLR_MODELS), each_of(ours, LLR_MODELS)
        return Row("Top-5 LLR, per model", "Kaldi", 10, *costs, agreeing("scores", expected, scores, 0.9999))

    def _extractor(self) -> str:
        """Both sides get our matrix after one iteration. Returns Kaldi's inputs."""
        spkv("train-ivector", "--rank", 300, "--iterations", 1, "ubm.h5", "stats.h5", "t1.h5", threads=2)
        kaldi_models.write_extractor(Path("t1.ie"), self.ubm, Archive("t1.h5").read("total_variability"))
        if not Path(f"post.{self.threads - 1}.ark").exists():
            self._posteriors()
        posteriors = " ".join(f"post.{job}.ark" for job in range(self.threads))
        return f"--num-threads={self.threads} t1.ie scp:feats.scp 'ark,s,cs:cat {posteriors} |'"

    def e_step(self) -> Row:
        inputs = self._extractor()
        theirs = self.kaldi(
            f"ivector-extractor-acc-stats --update-variances=false --compute-auxf=false {inputs} t.acc",
            jobs=1,
        )
        ours = self.spkv("train-ivector", "--rank", 300, "--iterations", 1, "ubm.h5", "stats.h5", "t1.h5")
        if not Path("t2.ie").exists():
            self.kaldi("ivector-extractor-est --num-threads=2 t1.ie t.acc t2.ie", jobs=1)
        spkv("train-ivector", "--rank", 300, "--iterations", 2, "ubm.h5", "stats.h5", "t2.h5", threads=2)
        matrices = (
            Archive("t2.h5").read("total_variability"),
            kaldi_models.read_subspace(Path("t2.ie"), self.ubm),
        )
        # T is defined up to a rotation, which T Tᵀ does not see.
        agreement = agreeing("next T Tᵀ", *(rows[::40] @ rows[20::40].T for rows in matrices), 0.9)
        return Row("Rank-300 E-step, per item", "Kaldi", 10, *self._per_item(theirs, ours), agreement)

    def point_estimate(self) -> Row:
        theirs = self.kaldi(
            f"ivector-extract --compute-objf-change=false {self._extractor()} ark:ivectors.ark", jobs=1
        )
        ours = self.spkv("extract-ivectors", "t1.h5", "stats.h5", "ivectors.h5")
        vectors = np.array([vector[1:] for _, vector in kaldiio.load_ark("ivectors.ark")])
        agreement = agreeing("i-vectors", Archive("ivectors.h5").read("vector"), vectors, 0.98)
        return Row("Rank-300 point estimate", "Kaldi", 10, *self._per_item(theirs, ours), agreement)

    def enrolment(self) -> Row:
        # Sessions in pairs, so that there are enough speakers for the rank.
        write_lines("pairs/wav.scp", (self.data / "wav.scp").read_text().splitlines()[:610])
        write_lines("pairs/utt2spk", (f"{name} s{row // 2}" for row, name in enumerate(self.ids[:610])))
        spkv("extract-feats", "pairs", "pairs.h5", threads=2)
        ranks = ("--eigenvoices", 300, "--eigenchannels", 100, "--iterations", 2)
        spkv("train-jfa", *ranks, "ubm.h5", "pairs.h5", "jfa.h5", threads=2)
        ours = self.spkv("map-adapt", "--per-utterance", "jfa.h5", "stats.h5", "jfa_models.h5")
        theirs, _ = self._rival(
            peers.sidekit(), "sidekit_enrolment.py", "jfa.h5", "stats.h5", PEER_ITEMS, "y.npy"
        )
        agreement = agreeing(
            "speaker factors", Archive("jfa_models.h5").read("y", slice(PEER_ITEMS)), np.load("y.npy"), 0.9999
        )
        return Row(
            "[V U] enrolment, 300 + 100", "SIDEKIT", 50, theirs, each_of(ours, len(self.ids)), agreement
        )

    def kl(self) -> Row:
        self._map_models(KL_MODELS)
        theirs, results = self._rival(Path(sys.executable), "sklearn_kl.py", "ubm.h5", "map.h5", PEER_ITEMS)
        ours = self.spkv("kl-mc", "ubm.h5", "map.h5", "kl.h5")
        kl2, error = (Archive("kl.h5").read(name, slice(PEER_ITEMS)) for name in ("kl2", "standard_error"))
        if (abs(kl2 - results[::2]) > 4 * results[1::2]).any() or (error > results[1::2]).any():
            raise SystemExit("The two sides disagree on KL2, or ours has the larger standard error.")
        agreement = f"within 4 standard errors; ours are {np.mean(results[1::2] / error):.1f}× smaller"
        return Row("KL2, per model", "scikit-learn", 10, theirs, each_of(ours, KL_MODELS), agreement)

    def _per_item(self, *costs: Cost) -> list[Cost]:
        return [each_of(cost, len(self.ids)) for cost in costs]

    def _rival(self, python: Path, script: str, *arguments: object) -> tuple[Cost, Array]:
        """A Python peer is timed without its start-up, for each of PEER_ITEMS items."""
        cost = measure(python, RIVALS / script, *arguments, threads=self.threads)
        cpu, wall, *results = map(float, cost.stdout.split())
        return each_of(replace(cost, cpu=cpu, wall=wall), PEER_ITEMS), np.array(results)
