def test_a_change_at_one_replica_counts_at_the_next(postgres, start, hand):
    first, second = start(postgres), start(postgres)
    for person in (1, 2):
        name = f"member-{person}"
        first.operator.upload("enroll", hand(person), subject=name, trait="vein-crop").raise_for_status()
        assert second.terminal.upload("identify", hand(person, 1)).json()["subject"] == name
    second.operator.delete("/v1/subjects/member-1").raise_for_status()
    assert first.terminal.upload("identify", hand(1, 1)).json()["subject"] is None


def test_without_its_database_the_service_fails_closed_and_recovers(postgres, reachable, club, hand):
    site = club(postgres)
    reachable(False)
    for reply in (site.terminal.upload("identify", hand(1, 1)), site.stranger.get("/healthz")):
        assert (reply.status_code, reply.json()["error"]) == (503, "unavailable")
        assert "Retry-After" in reply.headers
        assert "postgresql" not in reply.text
    reachable(True)
    assert site.terminal.upload("identify", hand(1, 1)).json()["accepted"]
    assert site.stranger.get("/healthz").status_code == 200
