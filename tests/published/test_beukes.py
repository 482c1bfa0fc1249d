import numpy as np
import pytest

from thenar import synthetic
from thenar.comparing.registry import get_method
from thenar.errors import UnusableImage
from thenar.images import Sample
from thenar.methods.templates import Template
from thenar.published.beukes import region, veins
from thenar.published.beukes.methods import OUR_REGION
from thenar.published.binary import Unsuited


def shot(trait, person, number=0, **options):
    if options.get("view") == "window":
        return Sample(np.pad(synthetic.capture("vein-crop", person, number).pixels, ((30, 30), (60, 60))))
    return Sample(synthetic.capture(trait, person, number, **options).pixels)


@pytest.mark.parametrize("name", ["radon", "radon-dtw"])
@pytest.mark.parametrize(
    ("trait", "options", "notes"),
    [
        ("vein-crop", {}, ()),
        ("vein", {"background": "bright"}, ()),
        ("vein", {"view": "window"}, ()),
        ("vein", {"view": "fist"}, ()),
        ("vein", {"view": "fist", "background": "bright"}, (OUR_REGION,)),
    ],
)
def test_the_same_hand_is_more_alike_than_others(name, trait, options, notes):
    method = get_method(trait, name)
    first, second = (
        [method.extract(shot(trait, person, n, **options)) for person in range(4)] for n in (0, 1)
    )
    scores = method.compare(first, second)
    assert np.diag(scores).mean() > np.quantile(scores[~np.eye(4, dtype=bool)], 0.75)
    assert {template.notes for template in first} == {notes}


@pytest.mark.parametrize("angle", [-25, 20, 170])
def test_an_open_hand_is_turned_upright_and_pruned(angle):
    def back(angle):
        sample = shot("vein", 1, background="bright", angle=angle)
        zoom = region.IMAGE_SIDE / min(shot("vein", 1, angle=0).pixels.shape)
        return region.open_hand(sample.grey(tuple(round(side * zoom) for side in sample.pixels.shape)))

    def middle(image):
        start = len(image) // 2 - 100
        return image[start : start + 200, start : start + 200]

    upright, turned = middle(back(0)[1]), middle(back(angle)[1])
    assert (upright & turned).sum() > 0.8 * (upright | turned).sum()


def test_each_procedure_declines_the_other_kind_of_image():
    with pytest.raises(Unsuited):
        region.open_hand(shot("vein", 1, view="window").grey((240, 300)))
    with pytest.raises(Unsuited):
        region.framed_palm(shot("vein", 1, background="bright").grey((300, 240)))


def test_the_warping_band_is_a_tenth_of_a_profile_in_all():
    method = get_method("vein-crop", "radon-dtw")
    peaks = [np.eye(128, dtype=np.float32)[[50, 50 + apart]].sum(axis=0) for apart in (20, 26, 27)]
    first, *moved = (Template({"profiles": np.tile(peak[:, None], 64)}) for peak in peaks)
    assert (method.compare([first], moved)[0] == 0).tolist() == [True, False]


def test_a_faint_line_is_kept_only_where_it_continues_a_clear_vein():
    grey = np.full((64, 64), 0.6, np.float32)
    grey[15:18] -= np.linspace(0.3, 0.02, 64)
    grey[44:47] -= 0.02
    found = veins.segment(grey, np.ones(grey.shape, bool))
    assert found.below_average[[16, 45], 62].all()
    assert not found.dark_and_narrow[[16, 45], 62].any()
    assert found.veins[[16, 45], 62].tolist() == [True, False]


def blank_window():
    image = np.zeros((240, 320), np.uint8)
    image[30:210, 50:270] = 180
    return image


@pytest.mark.parametrize("trait", ["vein", "vein-crop"])
@pytest.mark.parametrize(
    "pixels",
    [
        np.full((200, 200), 128, np.uint8),
        np.random.default_rng(0).integers(0, 256, (200, 200), np.uint8),
        np.tile(np.arange(200, dtype=np.uint8), (200, 1)),
    ],
    ids=["blank", "noise", "ramp"],
)
def test_featureless_images_are_refused(trait, pixels):
    with pytest.raises(UnusableImage):
        get_method(trait, "radon").extract(Sample(pixels))


def test_an_empty_frame_is_refused():
    with pytest.raises(UnusableImage):
        get_method("vein", "radon").extract(Sample(blank_window()))


def test_stages_end_with_the_profiles():
    titles, pictures = zip(*get_method("vein", "radon").stages(shot("vein", 0, view="window")), strict=True)
    assert titles[-1] == "Radon profiles"
    assert all(picture.dtype == np.uint8 and picture.std() > 0 for picture in pictures)
