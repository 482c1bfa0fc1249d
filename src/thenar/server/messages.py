"""What requests and replies hold. The OpenAPI description is made from these."""

from datetime import date, datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictBytes

from thenar.access.answers import Reason
from thenar.access.cameras import MOST_UNOPENED, Outlet
from thenar.comparing.registry import TRAITS
from thenar.gallery import ROLES, ApiKey, Candidate, Door, Event, Refused, Subject
from thenar.inputs.days import Order
from thenar.members.enrolment import LeftOut
from thenar.scoring.decision import DEFAULT_CANDIDATES, LOOSEST_FAR
from thenar.server.limits import MAX_IMAGES
from thenar.storage.names import MAX_LENGTH

_USUAL_PAGE, _LARGEST_PAGE = 100, 1000
_MOST_CANDIDATES = 100


def _written_day(value: object) -> date:
    """Pydantic alone would take a number for seconds since 1970."""
    if not isinstance(value, str):
        raise ValueError("a day is written as 2030-12-31")
    return date.fromisoformat(value)


Day = Annotated[date, BeforeValidator(_written_day)]
Name = Annotated[str, Field(min_length=1, max_length=MAX_LENGTH)]
Trait = Annotated[str, Field(json_schema_extra={"enum": list(TRAITS)})]
Images = Annotated[list[StrictBytes], Field(min_length=1, max_length=MAX_IMAGES)]
OneImage = Annotated[list[StrictBytes], Field(min_length=1, max_length=1)]
PageSize = Annotated[int, Field(ge=1, le=_LARGEST_PAGE)]


class _Asked(BaseModel):
    """A mistyped field is refused: passing over it could leave a membership without its end."""

    model_config = ConfigDict(extra="forbid")


class _Scaled(_Asked):
    dpi: float | None = Field(None, gt=0, description="Overrides the file's resolution tag.")


class _Shown(_Scaled):
    trait: Trait | None = Field(
        None,
        description="By default the one that the gallery has held longest. Enrolment needs it if there are several.",
    )


class _Question(_Scaled):
    far: float | None = Field(None, gt=0, le=LOOSEST_FAR, description="A terminal can only tighten it.")


class _FusingQuestion(_Question):
    trait: Trait | Annotated[list[Trait], Field(min_length=1, max_length=MAX_IMAGES)] | None = Field(
        None,
        description="By default the one that the gallery has held longest. To fuse several traits, "
        "send it once for each image, in their order.",
    )


class VerifyForm(_FusingQuestion):
    subject: Name
    image: Images


class IdentifyForm(_FusingQuestion):
    image: Images = Field(description="One, or one of each trait.")
    top: int = Field(
        DEFAULT_CANDIDATES, ge=1, le=_MOST_CANDIDATES, description="How many candidates an operator gets."
    )


class VisitForm(_Question, _Shown):
    image: Annotated[list[StrictBytes], Field(min_length=2, max_length=4)] = Field(
        description="One or two frames to match, and then the frame that followed each."
    )
    lingering: Name | None = Field(None, description="Who was just let in here, and may still be in view.")


class WatchForm(_Asked):
    image: OneImage
    screen: str = Field(min_length=1, max_length=64, description="Tells a key's screens apart.")
    trait: Trait | None = None


class Heartbeat(_Asked):
    trait: Trait | None = None
    faults: list[Outlet] = Field([], description="The door's outputs that do not work now.")
    unopened: dict[str, Outlet] = Field(
        {},
        max_length=MOST_UNOPENED,
        description="The idempotency keys of accepts that were not passed on, each with the output that failed.",
    )


class Heard(BaseModel):
    trait: Trait


class PreviewForm(_Shown):
    image: OneImage
    enrolling: bool = Field(False, description="Judge by the stricter standard of enrolment.")


class EnrolForm(_Shown):
    subject: Name
    image: Images
    valid_until: Day | None = None
    further_hand: bool = False
    replace: bool = Field(False, description="Erase the subject's earlier images of this trait.")
    allow_duplicate: bool = False
    consent: Name | None = Field(None, description="How the person agreed.")
    new: bool | None = Field(None, description="True if the name must be free, false if it must be taken.")


class SubjectChange(_Asked):
    """A field that is left out stays as it is, and null clears one."""

    groups: list[Name] = []
    valid_from: Day | None = None
    valid_until: Day | None = Field(None, description="The last valid day, or null for no end.")
    card: str | None = None
    suspended: bool = False
    consent: Name | None = None


class NewName(_Asked):
    name: Name


class RosterForm(_Asked):
    file: StrictBytes
    dry_run: bool = False
    add_erased: bool = Field(False, description="Also add the names that were erased.")
    dates: Order | None = Field(None, description="Needed if no day in the file shows which comes first.")


class DoorChange(_Asked):
    """A field that is left out stays as it is."""

    groups: list[Name] = Field([], description="With none, every subject may pass.")
    hours: list[Name] = Field([], description="Such as `Mon-Fri 06:00-22:00`. With none, it is always open.")
    trait: Trait | None = None


class NewDoor(DoorChange):
    name: Name


class Retention(_Asked):
    days: int | None = Field(description="How long events are kept, or null for good.")


class SubjectQuery(_Asked):
    search: str | None = Field(None, description="Any part of a name.")
    limit: PageSize = _USUAL_PAGE
    offset: int = Field(0, ge=0)
    after: str | None = Field(None, description="A name, to read on from the last page.")


class LogQuery(_Asked):
    subject: str | None = None
    search: str | None = Field(None, description="Any part of a subject's name.")
    door: str | None = None
    outcome: str | None = None
    since: Day | None = None
    until: Day | None = None


class LogPageQuery(LogQuery):
    before: int | None = Field(None, description="An event's id, to read on from the last page.")
    limit: PageSize = _USUAL_PAGE


class KeyRequest(_Asked):
    role: str = Field(json_schema_extra={"enum": list(ROLES)})
    name: Name | None = None
    door: Name | None = Field(None, description="For a terminal: the door whose rules apply to it.")


class Problem(BaseModel):
    error: str = Field(description="A stable code.")
    message: str


PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "The request is refused; 422 means an unusable image."},
    503: {
        "model": Problem,
        "description": "Busy, or without its gallery. Retry-After says when to try again.",
    },
}


class Decided(BaseModel):
    """`threshold`, `extrapolated`, `score`, `scores` and `candidates` are never sent to a terminal."""

    accepted: bool
    reason: Reason | None
    subject: str | None
    retry_after: int | None = Field(description="Seconds that a lock still lasts.")
    card: str | None = Field(
        default=None, description="Sent with an accept, if the subject has a card number."
    )
    detail: str | None = Field(default=None, description="For staff: what lies behind the reason.")
    refused: list[Refused] = Field(
        default=[], description="Of several traits, any whose images were unusable, so that it did not count."
    )
    replayed: bool = Field(description="This Idempotency-Key was answered before.")
    door: Literal["opened", "failed"] | None = Field(
        description="What the webhook said, if it was called. A repeat tells only of a failure."
    )
    threshold: float | None = None
    extrapolated: bool | None = None
    score: float | None = None
    scores: dict[str, float] | None = Field(default=None, description="Of several traits, each one's own.")
    candidates: list[Candidate] | None = None


class Watched(BaseModel):
    prompt: str = Field(description="A stable code.")
    message: str
    decision: Decided | None = Field(
        description="That of the visit under way, with every frame until it ends."
    )


class Preview(BaseModel):
    """`outlines` are closed paths of (x, y) in an image of `width` by `height`."""

    usable: bool
    quality: int | None
    error: str | None
    message: str | None
    width: int
    height: int
    outlines: list[list[list[float]]]
    picture: str = Field(description="A small JPEG of the image, as a data URL.")


class Enrolled(BaseModel):
    subject: str
    trait: str
    qualities: list[int] = Field(description="One for each image added.")
    left_out: list[LeftOut]
    valid_until: date | None = Field(description="The subject's last valid day now.")
    replaced: int = Field(description="References that made room for these.")


class Me(BaseModel):
    name: str
    role: str
    traits: list[str] = Field(
        description="That of the key's door, or those that the gallery holds. The first is the default."
    )
    door: str | None = Field(description="The door that this key belongs to.")
    zone: str = Field(description="The gallery's time zone.")
    raised: dict[str, float] = Field(
        description="For staff: the factor by which the gallery has raised a trait's thresholds."
    )


class Subjects(BaseModel):
    subjects: list[Subject]
    total: int


class ShownSample(BaseModel):
    id: int
    trait: str
    added: datetime | None
    quality: int | None
    picture: str = Field(description="A small JPEG, as a data URL.")


class Samples(BaseModel):
    samples: list[ShownSample]


class Groups(BaseModel):
    groups: list[str]


class Doors(BaseModel):
    doors: list[Door]


class Expired(BaseModel):
    expired: list[str]
    token: str = Field(description="Stands for this very list, when erasing.")


class Counts(BaseModel):
    counts: dict[str, int] = Field(description="Events by outcome.")


class Removed(BaseModel):
    removed: list[str]


class Events(BaseModel):
    events: list[Event]


class Keys(BaseModel):
    keys: list[ApiKey]
    own: str = Field(description="The id of the key that asked.")


class NewKey(BaseModel):
    key: str = Field(description="Shown only this once.")
    id: str
    name: str
    role: str
