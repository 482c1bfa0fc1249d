import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from thenar.errors import UsageError
from thenar.inputs import datasets
from thenar.inputs.datasets import Entry

CLEAN = "path,subject,person,visit,role\na/1.png,ä-l,ä,1,reference\na/2.png,ä-l,ä,2,probe\n"


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


def test_images_are_found_at_any_depth_and_litter_is_passed_over(tmp_path):
    images = ["A.PNG", "b/c/手.Jpeg", "b/рука.TIF"]
    litter = [".DS_Store", "b/Thumbs.db", "b/._рука.TIF", "__MACOSX/A.PNG", "index.csv", ".git/x.png"]
    touch(tmp_path, *images, *litter)
    (tmp_path / "b" / "loop").symlink_to(tmp_path)
    assert datasets.find_images(tmp_path) == [tmp_path / name for name in images]


def test_each_folder_is_a_subject(tmp_path):
    found = datasets.read(touch(tmp_path, "member-1/a.png", "member-2/june/a.png"))
    assert [(entry.subject, entry.person) for entry in found] == [("member-1",) * 2, ("member-2",) * 2]
    with pytest.raises(UsageError, match="no subject's folder"):
        datasets.read(touch(tmp_path, "loose.png"))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        "Hands, June\n,,,,\n" + CLEAN + ",,,,\n\n",
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("path,subject", "Path,SUBJECT").replace("probe", "Probe"),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("ä", "a\u0308", 1),
    ],
)
def test_an_index_reads_the_same_however_it_was_saved(tmp_path, text):
    (touch(tmp_path, "a/1.png", "a/2.png") / "index.csv").write_bytes(text.encode())
    assert datasets.read(tmp_path) == [
        Entry(tmp_path / "a/1.png", "ä-l", "ä", "1", "reference"),
        Entry(tmp_path / "a/2.png", "ä-l", "ä", "2", "probe"),
    ]


@pytest.mark.parametrize("space", ["\xa0", "\u202f", "\u3000", "  ", " \u200b"])
def test_spaces_that_look_alike_do_not_split_a_subject(tmp_path, space):
    text = f"path,subject,visit\na 1.png,left hand,day 1\na{space}2.png,left{space}hand,day{space}1\n"
    (touch(tmp_path, "a 1.png", "a 2.png") / "index.csv").write_text(text, encoding="utf-8")
    assert datasets.read(tmp_path) == [
        Entry(tmp_path / name, "left hand", "left hand", "day 1") for name in ("a 1.png", "a 2.png")
    ]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (CLEAN.encode("cp1252"), "CSV UTF-8"),
        (CLEAN.encode("utf-16"), "CSV UTF-8"),
        (CLEAN.replace("a/2", "a/3").encode(), "line 3: there is no file"),
        (CLEAN.replace("a/2", "a/1").encode(), "already listed on line 2"),
        (CLEAN.replace("probe", "test").encode(), "line 3: the role"),
        (CLEAN.replace("ä,2", "b,2").encode(), "two people"),
        (CLEAN.replace("ä-l,ä,2", ",ä,2").encode(), "line 3: the subject is empty"),
        (CLEAN.replace("probe", "probe,x").encode(), "more values than columns"),
        (CLEAN.replace("ä-l,ä,1", '"ä-l,ä,1').encode(), "not a CSV file"),
        (CLEAN.replace("ä-l", "ä-l\0", 1).encode(), "line 2: a label holds"),
        (CLEAN.replace("subject", "name").encode(), "no header"),
        (b"path,subject\n", "no images"),
    ],
)
def test_a_faulty_index_is_refused_with_its_cause(tmp_path, data, cause):
    (touch(tmp_path, "a/1.png", "a/2.png") / "index.csv").write_bytes(data)
    with pytest.raises(UsageError, match=cause):
        datasets.read(tmp_path)


@pytest.mark.parametrize(
    ("pattern", "name", "labels"),
    [
        ("{subject}_{visit}_{shot}", "17_2_3.png", ("17", "17", "2")),
        ("{subject}_{visit}_{shot}.png", "deep/17_2_3.png", ("17", "17", "2")),
        ("{person}/{side}/*", "17/left/any_name.png", ("17-left", "17", "")),
        ("person_{person}_db{visit}_{side:1}{shot}", "person_001_db1_L4.png", ("001-L", "001", "1")),
        ("P_o{person}_{side}_S{visit}_Nr{shot}", "o_001/Left/P_o001_L_S1_Nr1.bmp", ("001-L", "001", "1")),
        ("{person}_{sex}_{side}_{shot}", "0001_m_l_01.jpg", ("0001-l", "0001", "")),
        ("{subject}_{shot}", "DB1_B/101_1.tif", ("101", "101", "")),
        ("{person}_{finger}_{shot}", "012_3_1.tif", ("012-3", "012", "")),
    ],
)
def test_patterns(tmp_path, pattern, name, labels):
    assert datasets.read(touch(tmp_path, name), pattern) == [Entry(tmp_path / name, *labels)]


def test_tongjis_folders_are_not_people_and_the_pattern_that_is_offered_reads_them(tmp_path):
    touch(tmp_path, *(f"session{visit}/{number:05}.tiff" for visit in (1, 2) for number in range(1, 41)))
    with pytest.raises(UsageError, match="not subjects") as refusal:
        datasets.read(tmp_path)
    found = datasets.read(tmp_path, refusal.value.message.split("'")[-2])
    assert [(entry.subject, entry.person, entry.visit) for entry in found] == [
        (f"{person}-{palm}", person, visit)
        for visit in "12"
        for person, palm in [("01", "01"), ("01", "02"), ("02", "03"), ("02", "04")]
        for _ in range(10)
    ]


@pytest.mark.parametrize("first", [0, 1])
def test_visits_follow_from_shot_numbers(tmp_path, first):
    touch(tmp_path, *(f"17_{shot}.png" for shot in range(first, first + 7)))
    assert [entry.visit for entry in datasets.read(tmp_path, "{subject}_{visit/4}")] == list("1111222")
    with pytest.raises(UsageError, match=r"17_x\.png does not fit"):
        datasets.read(touch(tmp_path, "17_x.png"), "{subject}_{visit/4}")


def test_an_index_finds_accents_as_macos_spells_them(tmp_path):
    (touch(tmp_path, "u\u0308.png") / "index.csv").write_text("path,subject\nü.png,a", encoding="utf-8")
    assert datasets.read(tmp_path)[0].path.exists()


def test_a_pattern_drops_only_what_it_is_told_to(tmp_path):
    touch(tmp_path, "1_850_1.png", "1_940_1.png")
    assert [e.path.name for e in datasets.read(tmp_path, "{subject}_{band=850}_{shot}")] == ["1_850_1.png"]
    with pytest.raises(UsageError, match=r"1_940_1\.png does not fit"):
        datasets.read(tmp_path, "{subject}_850_{shot}")


@given(
    st.lists(st.sampled_from(["{subject}", "{side:1}", "{a=b}", "{person/2}", *"{}*_/\\[]^(.1-"])).map(
        "".join
    )
)
def test_any_pattern_is_read_or_refused(tmp_path_factory, pattern):
    with contextlib.suppress(UsageError):
        [entry] = datasets.read(touch(tmp_path_factory.mktemp("set"), "1_1.png"), pattern)
        assert entry.subject
