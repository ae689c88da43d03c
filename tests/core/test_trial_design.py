import numpy as np
import pytest

from spkv.core.items import Items
from spkv.core.trial_design import design_trials


@pytest.mark.parametrize("most", [3, 1000])
def test_trials_are_drawn_from_exactly_the_allowed_tests(rng, most):
    who = rng.integers(9, size=120)
    speakers, genders = who.astype(str), np.array(["f", "m", ""])[who % 3]
    sessions = rng.choice(["", *"abcdefgh"], 120)  # shared between speakers, as the sides of a call are
    labels = {"speaker": speakers, "gender": genders, "session": sessions}
    items = Items(np.arange(120).astype(str), np.ones(120, int), labels)
    limits = {"most_targets": most, "most_nontargets": most}
    models = design_trials(
        items, [sessions], models_per_speaker=2, enrolment_size=2, cross_gender=False, seed=0, **limits
    )
    assert len(models) == 18
    for model in models:
        first = model.enrolment[0]
        apart, same = sessions != sessions[first], speakers == speakers[first]
        alike = (genders == genders[first]) | (genders == "") | (genders[first] == "")
        for chosen, allowed in (model.targets, apart & same), (model.nontargets, apart & ~same & alike):
            assert allowed[chosen].all()
            assert len(set(chosen)) == len(chosen) == min(most, allowed.sum())
