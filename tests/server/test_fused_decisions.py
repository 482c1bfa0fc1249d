import pytest

TRAITS = ["palm-crop", "finger"]


@pytest.fixture
def site(start, hand):
    site = start()
    for person in 1, 2:
        for trait in TRAITS:
            site.gallery.enroll(f"member-{person}", hand(person, 0, trait), trait=trait, further_hand=True)
    return site


def test_only_staff_see_each_traits_score(site, hand):
    both = [hand(1, 1, trait) for trait in TRAITS]
    expected = site.gallery.verify("member-1", dict(zip(TRAITS, both, strict=True)))
    told = site.operator.upload("verify", *both, subject="member-1", trait=TRAITS).json()
    assert (told["accepted"], told["score"], told["scores"]) == (True, expected.score, expected.scores)
    fused = site.terminal.upload("identify", *both, trait=TRAITS).json()
    assert fused == site.terminal.upload("identify", both[0], trait=TRAITS[0]).json()
    assert fused["subject"] == "member-1"


def test_a_terminal_learns_what_to_correct_and_nothing_of_the_members(site, hand):
    def identify(client, palm, finger):
        return client.upload("identify", hand(palm, 1, TRAITS[0]), hand(finger, 1, TRAITS[1]), trait=TRAITS)

    assert identify(site.terminal, 1, 2).json() == identify(site.terminal, 3, 3).json()
    assert identify(site.operator, 1, 2).json()["detail"] == "traits_disagree"
    known, unknown = (
        site.terminal.upload("verify", hand(3, 1, TRAITS[0]), b"no image", subject=name, trait=TRAITS).json()
        for name in ("member-1", "nobody")
    )
    assert known | {"subject": "nobody"} == unknown
    assert [(each["trait"], each["code"]) for each in known["refused"]] == [("finger", "not_an_image")]


def test_traits_and_images_must_pair_up(site, hand):
    image = hand(1, 1, TRAITS[0])
    for route, count, traits in (
        ("identify", 3, TRAITS),
        ("identify", 2, TRAITS[0]),
        ("identify", 2, [TRAITS[0], "elbow"]),
        ("visit", 4, TRAITS),
    ):
        assert site.terminal.upload(route, *[image] * count, trait=traits).status_code == 400
