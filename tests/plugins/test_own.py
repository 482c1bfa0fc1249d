"""What a researcher's class may do, and what comes of its faults."""

import collections

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import thenar
from thenar import images, synthetic
from thenar.comparing import registry, values
from thenar.members import rehearsal
from thenar.methods import fitting

TRAIT = ("--trait", "vein-crop")
FAULTS = {
    "raises": ("1 / 0", "ZeroDivisionError"),
    "exits": ("sys.exit(0)", "SystemExit"),
    "nan": ("good * np.nan", "NaN"),
    "infinite": ("good + np.inf", "infinity"),
    "none": ("None", "returned NoneType|real numbers"),
    "shape": ("np.full((3, 1, 2), 1e9)", "not one number|shape"),
    "text": ("'match'", "not one number|real numbers"),
}
FAILING = """
import os

def answer(good):
    return eval(os.environ.get("FAULT", "good"))

class Pairwise(Mine):
    def compare(self, reference, probe):
        return answer(reference @ probe)

class AllAtOnce(Mine):
    def compare_all(self, references, probes):
        return answer(np.array(references) @ np.array(probes).T)
"""


@pytest.mark.parametrize("kind", ["Pairwise", "AllAtOnce"])
def test_a_fault_is_an_error_and_never_an_accept(kind, module, ask, site, crops, monkeypatch):
    name, image = f"{module(FAILING)}:{kind}", crops / "member-0/0.png"
    assert ask("calibrate", site, *TRAIT, "--method", name)[0] == 0
    assert ask("enroll", "member-0", image)[0] == 0
    assert ask("verify", "member-0", image)[0] == 0
    for code, cause in FAULTS.values():
        monkeypatch.setenv("FAULT", code)
        for command in ("verify", "member-0", image), ("identify", image):
            status, answer = ask(*command)
            assert (status, name in answer["message"]) == (2, True)
            assert any(words in answer["message"] for words in cause.split("|"))
        with pytest.raises(thenar.UsageError, match=cause):
            thenar.evaluate(crops, trait="vein-crop", methods=[f"max:compcode+{name}"])
    assert [event["outcome"] for event in ask("log")[1]["events"]].count("accepted") == 1


class Remembering:
    """Reads the person from the pixels, and fails on anyone whom any of its fits has seen."""

    def __init__(self):
        self.seen = set()

    def extract(self, sample):
        return int(sample.pixels[0, 0])

    def learn(self, templates, subjects):
        assert [str(template) for template in templates] == subjects
        self.seen.update(templates)
        return self.seen

    def compare(self, reference, probe, learnt):
        assert learnt
        assert not {reference, probe} & (learnt | self.seen)
        return -abs(reference - probe)


def test_it_is_fitted_on_other_people_even_if_it_keeps_what_it_learns():
    people = np.repeat(np.arange(12), 2)
    pictures = [np.full((32, 32), person, np.uint8) for person in people]
    found = thenar.evaluate(pictures, people, trait="hand", methods=[Remembering()], protocols=["all-pairs"])
    assert found.result("Remembering", "all-pairs").rates["EER"].value == 0
    assert "Fitted here" in found.extractions[0].notes[0]


def test_what_it_learns_is_stored_in_the_model_and_in_a_fusion(module, ask, site, crops):
    name = module("""
        class Centred(Mine):
            def learn(self, templates, subjects):
                return {"mean": np.mean(templates, axis=0)}

            def compare(self, reference, probe, learnt):
                return (reference - learnt["mean"]) @ (probe - learnt["mean"])
    """)
    own, other = crops / "member-0/0.png", crops / "member-1/0.png"
    for method in f"{name}:Centred", f"sum:compcode+{name}:Centred":
        assert ask("compare", own, own, *TRAIT, "--method", method)[1]["error"] == "needs_model"
        assert ask("calibrate", site, *TRAIT, "--method", method, "--out", "own.model")[0] == 0
        options = (*TRAIT, "--method", method, "--model", "own.model", "--far", "0.01")
        assert [ask("compare", own, probe, *options)[0] for probe in (own, other)] == [0, 1]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("def extract(self, sample): return object()", "cannot be stored"),
        ("def extract(self, sample): return sample.grey((16,))", "extract raised"),
        ("def compare(self, a, b): return abs(a - b).sum()", "negate a distance"),
        ("def compare(self, a, b): return 1", "all alike"),
        ("def learn(self, templates, subjects): self.mean = 0", "learn returned None"),
        ("learn = lambda *_: {1}; compare = lambda _, a, b, learnt: a @ b", "cannot be stored"),
    ],
)
def test_calibration_refuses_a_method_that_could_not_run_a_gallery(body, cause, module, site):
    name = module(f"class Odd(Mine):\n    {body}\n")
    with thenar.Gallery("club.db") as gallery:
        with pytest.raises(thenar.UsageError, match=cause):
            gallery.calibrate(site, trait="vein-crop", method=f"{name}:Odd")
        with pytest.raises(thenar.UsageError, match="module:Class"):
            gallery.calibrate(site, trait="vein-crop", method=Remembering())
        assert gallery.traits() == []


def test_it_cannot_spoil_the_sample_or_a_template():
    class Careless:
        def extract(self, sample):
            sample.pixels[:] += 1
            return sample.pixels

        def compare(self, reference, probe):
            reference += 1
            return reference.mean()

    method, sample = registry.get_method("hand", Careless()), images.load(np.zeros((32, 32), np.uint8))
    template = method.extract(sample)
    assert not sample.pixels.any()
    assert [method.compare([template], [template]).item() for _ in range(2)] == [2, 2]


def test_it_gets_the_region_that_it_asks_for_and_of_two_soles_the_better_counts():
    class Soles:
        takes_region, region_size = "sole", 64

        def extract(self, region):
            assert region.pixels.shape == region.mask.shape == (64, 27)
            return region.side

        def learn(self, templates, subjects):
            return dict(zip(subjects, templates, strict=True))

        def compare(self, reference, probe, learnt):
            assert learnt == {"member-left": "left", "member-right": "right"}
            return reference == probe

    method = registry.get_method("foot", Soles())
    made = [
        method.extract(images.load(synthetic.capture("foot", 0, side=side).pixels))
        for side in ("both", "left", "right")
    ]
    scores = fitting.fitted(method, made[:1], ["member"]).compare(made, made)
    assert scores.tolist() == [[1, 1, 1], [1, 1, 0], [1, 0, 1]]


LEAVES = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text()
    | st.binary()
    | st.floats(width=32).map(np.float32)
    | arrays.arrays(arrays.integer_dtypes() | arrays.floating_dtypes(), arrays.array_shapes(min_dims=0))
)


@given(
    st.recursive(
        LEAVES, lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.text(), inner)
    )
)
def test_plain_values_come_back_from_storage_as_they_were(value):
    stored = thenar.Template(values.to_arrays(value)).to_bytes()
    assert repr(values.from_arrays(thenar.Template.from_bytes(stored).arrays)) == repr(value)


@pytest.mark.parametrize(
    "value", [object(), {1: 2}, np.ma.array([1]), np.array(["text"]), collections.OrderedDict(a=1)]
)
def test_any_other_object_is_passed_on_but_never_stored(value):
    template = thenar.Template(values.to_arrays(value))
    assert values.from_arrays(template.arrays) is value
    with pytest.raises(thenar.UsageError, match="cannot be stored"):
        template.to_bytes()


@pytest.mark.parametrize("error", ["ValueError('not my sensor')", "thenar.UnusableImage('odd', 'Odd.')"])
def test_a_method_that_refuses_generated_images_does_not_stop_the_warm_up(error, module, site, monkeypatch):
    fussy = f"""
        class Fussy(Mine):
            def extract(self, sample):
                if not sample.pixels.any():
                    raise {error}
                return super().extract(sample)
        """
    with thenar.Gallery("club.db") as gallery:
        gallery.calibrate(site, trait="vein-crop", method=f"{module(fussy)}:Fussy")
        rehearsal.searching()
        monkeypatch.setattr(synthetic, "capture", lambda *_: images.Sample(np.zeros((128, 128), np.uint8)))
        gallery.warm()
        gallery.enroll("member-0", site / "0/0.png")
        assert gallery.verify("member-0", site / "0/0.png")
