import hypothesis
import schemathesis
from hypothesis import strategies
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]


def test_generated_requests_get_the_replies_that_openapi_describes(site, hand):
    schema = schemathesis.openapi.from_dict(site.admin.get("/openapi.json").json())
    schema.config.update(base_url=site.url)
    headers = {"Authorization": f"Bearer {site.keys['admin']}"}
    # Chance alone may never make a request that is valid, so each kind of answer is also asked for outright.
    for body, status in (
        ({"subject": "member-1", "image": [hand(1, 1)]}, 200),
        ({"subject": "member-1", "image": [hand(1, 1)], "trait": "elbow"}, 400),
        ({"subject": "member-1", "image": [b"no image"]}, 422),
        ({"subject": "member-1", "image": [hand(1, 1), b"no image"], "trait": ["vein-crop", "foot"]}, 200),
    ):
        case = schema["/v1/verify"]["POST"].Case(body=body, media_type="multipart/form-data")
        assert case.call_and_validate(headers=headers, checks=CHECKS).status_code == status
    statuses = set()
    for result in schema.get_all_operations():
        operation = result.ok()
        cases = operation.as_strategy()
        if operation.body or operation.query:
            cases |= operation.as_strategy(generation_mode=schemathesis.GenerationMode.NEGATIVE)

        @hypothesis.settings(max_examples=10, suppress_health_check=list(hypothesis.HealthCheck))
        @hypothesis.given(cases, strategies.booleans())
        def check(case, real_image):
            # Random bytes are never an image, and would stop every request at the decoder.
            if real_image and isinstance(case.body, dict) and "image" in case.body:
                case.body["image"] = [hand(1, 1)]
            statuses.add(case.call_and_validate(headers=headers, checks=CHECKS).status_code)

        check()
    assert {200, 400} <= statuses
