"""The one way to a decision: screen, match, rules, record."""

import contextlib

from thenar.access import matching, recording, rules, screening
from thenar.access.answers import Decision
from thenar.access.deadlines import Deadline
from thenar.access.limits import Limits
from thenar.access.matching import Match
from thenar.access.requests import Request
from thenar.access.screening import Probes
from thenar.comparing import comparison
from thenar.errors import Slowed
from thenar.members import cache
from thenar.members.live_index import Indexes
from thenar.members.methods import Methods
from thenar.methods.base import Method
from thenar.storage.store import Store, logger


class Pipeline:
    """The slow stages run outside any transaction, and the last two together in one."""

    def __init__(self, store: Store, methods: Methods, indexes: Indexes, limits: Limits) -> None:
        self._store, self._methods, self._indexes, self._limits = store, methods, indexes, limits

    def decide(self, request: Request) -> Decision:
        with self._store.reading() as transaction:
            method = screening.method_for(transaction, self._methods, request)
        if request.deadline:
            request.deadline.check()
        # A large scan takes its time on any day, and the person who gave it expects that.
        with request.deadline.paused() if request.deadline else contextlib.nullcontext():
            probes = screening.screen(method, request)
        match = cache.retrying(self._store, lambda: self._match(request, method, probes))

        deadline, trait = request.deadline or Deadline(), method.trait if method else None
        with self._store.recording(deadline.seconds_left) as transaction:
            deadline.check()
            verdict = rules.judge(transaction, request, trait, match, self._limits)
            if earlier := recording.earlier_answer(transaction, request, probes.digests):
                verdict = recording.repeated(earlier, verdict)
            else:
                rules.count(transaction, request, verdict, self._limits)
                recording.record(transaction, request, trait, probes.digests, verdict)
            decision = Decision(
                accepted=verdict.reason is None,
                reason=verdict.reason,
                subject=verdict.subject if verdict.reason is None else request.claim,
                score=0.0 if verdict.locked_seconds else match.score,
                candidates=match.candidates,
                threshold=verdict.threshold,
                extrapolated=method is not None and comparison.extrapolated(method, verdict.threshold),
                time=transaction.local(request.shown),
                card=verdict.card if verdict.reason is None else None,
                detail=verdict.detail,
                retry_after=verdict.locked_seconds or None,
                replayed=earlier is not None,
                door_failed=earlier is not None and recording.door_failed(transaction, request),
                fault=verdict.fault,
            )

        if verdict.fault and request.caller.trusted:
            raise verdict.fault
        if verdict.fault:
            logger.error("%s", verdict.fault.message)
        if verdict.slowed:
            raise Slowed(self._limits.slow_seconds)
        return decision

    def _match(self, request: Request, method: Method | None, probes: Probes) -> Match:
        if method is None:
            return Match()
        if request.claim:
            return matching.with_claim(self._store, method, probes.templates, request.claim)
        (probe,) = probes.templates
        return matching.among_all(self._store, self._indexes, method, probe, request.top, request.far)
