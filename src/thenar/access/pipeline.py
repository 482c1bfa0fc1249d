"""The one way to a decision: screen, match, look for a fake, rules, record."""

import contextlib
from collections.abc import Mapping
from dataclasses import replace

from thenar.access import cameras, matching, recording, rules, screening
from thenar.access.answers import Decision
from thenar.access.deadlines import Deadline
from thenar.access.fakes import Examiner, Scrutiny
from thenar.access.fusing import Fusing
from thenar.access.limits import Limits
from thenar.access.matching import Match
from thenar.access.requests import Request
from thenar.access.rules import Verdict
from thenar.access.screening import Probes
from thenar.comparing import comparison
from thenar.errors import Slowed
from thenar.members import cache
from thenar.members.live_index import Indexes
from thenar.members.methods import Methods
from thenar.methods.base import Method
from thenar.storage.store import Store, logger
from thenar.storage.transaction import Transaction


class Pipeline:
    """The slow stages run outside any transaction, and the last two together in one."""

    def __init__(self, store: Store, methods: Methods, indexes: Indexes, limits: Limits) -> None:
        self._store, self._methods, self._indexes, self._limits = store, methods, indexes, limits
        self._examiner = Examiner(store, limits)

    def decide(self, request: Request) -> Decision:
        with self._store.reading() as transaction:
            methods = screening.methods_for(transaction, self._methods, request)
        if request.deadline:
            request.deadline.check()
        # A large scan takes its time on any day, and the person who gave it expects that.
        unhurried = request.deadline.paused if request.deadline else contextlib.nullcontext
        with unhurried():
            probes = screening.screen(methods, request)
        match = cache.retrying(self._store, lambda: self._match(request, methods, probes))
        with unhurried():
            scrutiny = self._examiner.examine(request, probes, match)

        deadline = request.deadline or Deadline()
        with self._store.recording(deadline.seconds_left) as transaction:
            deadline.check()
            verdict = rules.judge(transaction, request, probes.traits, match, self._limits)
            # Before a failure is counted, since that raises the thresholds.
            alone = self._needed_alone(transaction, request, probes, match, verdict)
            verdict = self._conclude(transaction, request, probes, scrutiny, verdict)
            decision = Decision(
                accepted=verdict.reason is None,
                reason=verdict.reason,
                subject=verdict.subject if verdict.reason is None else request.claim,
                score=0.0 if verdict.locked_seconds else match.score,
                scores={} if verdict.locked_seconds else match.scores,
                refused=probes.refused,
                candidates=match.candidates,
                threshold=verdict.threshold,
                extrapolated=any(comparison.extrapolated(methods[trait], alone[trait]) for trait in alone),
                time=transaction.local(request.shown),
                card=verdict.card if verdict.reason is None else None,
                detail=verdict.detail,
                retry_after=verdict.locked_seconds or None,
                replayed=verdict.repeat,
                door_failed=verdict.door_failed,
                fault=verdict.fault,
            )

        if verdict.fault and request.caller.trusted:
            raise verdict.fault
        if verdict.fault:
            logger.error("%s", verdict.fault.message)
        if verdict.slowed:
            raise Slowed(self._limits.slow_seconds)
        return decision

    def _match(self, request: Request, methods: Mapping[str, Method], probes: Probes) -> Match:
        if not methods:
            return Match()
        if request.several:
            fusing = Fusing(self._store, methods, probes)
            if request.claim:
                return fusing.with_claim(request.claim)
            return fusing.among_all(self._indexes, request.top)
        ((trait, method),) = methods.items()
        if request.claim:
            return matching.with_claim(self._store, method, probes.templates(trait), request.claim)
        matches = [
            matching.among_all(self._store, self._indexes, method, probe, request.top, request.far)
            for probe in probes.templates(trait)
        ]
        best = max(matches, key=lambda match: match.score)
        return replace(best, comparisons=sum(match.comparisons for match in matches))

    def _needed_alone(
        self, transaction: Transaction, request: Request, probes: Probes, match: Match, verdict: Verdict
    ) -> dict[str, float]:
        """Each trait's own threshold. Any one of several may carry the decision."""
        if not request.several:
            return dict.fromkeys(probes.traits, verdict.threshold)
        return {
            trait: rules.threshold(transaction, request, trait, match.comparisons, self._limits)
            for trait in probes.traits
        }

    def _conclude(
        self, transaction: Transaction, request: Request, probes: Probes, scrutiny: Scrutiny, verdict: Verdict
    ) -> Verdict:
        """A repeat of a request or a visit leaves no trace. Anything else is counted and logged."""
        if earlier := recording.earlier_answer(transaction, request, probes.digests):
            failed = recording.door_failed(transaction, request)
            return replace(recording.repeated(earlier, verdict), repeat=True, door_failed=failed)
        if not scrutiny.still and cameras.lingers(transaction, request, verdict):
            return replace(verdict, repeat=True)
        if verdict.reason not in ("no_match", "locked") and (fake := scrutiny.reason(transaction)):
            verdict = replace(verdict, reason=fake, detail=None)
        if verdict.reason is None:
            scrutiny.remember(transaction)
        rules.count(transaction, request, verdict, self._limits)
        recording.record(transaction, request, probes.traits, probes.digests, verdict)
        return verdict
