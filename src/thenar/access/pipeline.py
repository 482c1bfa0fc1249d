"""The one way to a decision: screen, match, look for a fake, rules, record."""

import contextlib
from collections.abc import Mapping
from dataclasses import replace

from thenar.access import cameras, liveness, matching, recording, rules, screening
from thenar.access.answers import Decision, Reason
from thenar.access.deadlines import Deadline
from thenar.access.fusing import Fusing
from thenar.access.limits import Limits
from thenar.access.matching import Match
from thenar.access.replays import Replays, Showing
from thenar.access.requests import Request
from thenar.access.screening import Probes
from thenar.comparing import comparison
from thenar.errors import Slowed
from thenar.members import cache
from thenar.members.live_index import Indexes
from thenar.members.methods import Methods
from thenar.methods.base import Method
from thenar.scoring.decision import threshold
from thenar.storage.store import Store, logger
from thenar.storage.transaction import Transaction


class Pipeline:
    """The slow stages run outside any transaction, and the last two together in one."""

    def __init__(self, store: Store, methods: Methods, indexes: Indexes, limits: Limits) -> None:
        self._store, self._methods, self._indexes, self._limits = store, methods, indexes, limits
        self._replays = Replays(store)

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
            still, showings = self._examine(request, probes, match)

        deadline, traits = request.deadline or Deadline(), list(probes.analyses)
        with self._store.recording(deadline.seconds_left) as transaction:
            deadline.check()
            verdict = rules.judge(transaction, request, traits, match, self._limits)
            # Any one of several traits may carry the decision, so each counts with what it would need alone.
            alone = {
                trait: rules.threshold(transaction, request, trait, match.comparisons, self._limits)
                if request.several
                else verdict.threshold
                for trait in traits
            }
            lingers = False
            if earlier := recording.earlier_answer(transaction, request, probes.digests):
                verdict = recording.repeated(earlier, verdict)
            elif not (lingers := not still and cameras.lingers(transaction, request, verdict)):
                if verdict.reason not in ("no_match", "locked"):
                    if fake := _fake(transaction, still, showings):
                        verdict = replace(verdict, reason=fake, detail=None)
                    elif verdict.reason is None:
                        for showing in showings:
                            showing.remember(transaction)
                rules.count(transaction, request, verdict, self._limits)
                recording.record(transaction, request, traits, probes.digests, verdict)
            decision = Decision(
                accepted=verdict.reason is None,
                reason=verdict.reason,
                subject=verdict.subject if verdict.reason is None else request.claim,
                score=0.0 if verdict.locked_seconds else match.score,
                scores={} if verdict.locked_seconds else match.scores,
                refused=probes.refused,
                candidates=match.candidates,
                threshold=verdict.threshold,
                extrapolated=any(comparison.extrapolated(methods[trait], alone[trait]) for trait in traits),
                time=transaction.local(request.shown),
                card=verdict.card if verdict.reason is None else None,
                detail=verdict.detail,
                retry_after=verdict.locked_seconds or None,
                replayed=earlier is not None or lingers,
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

    def _examine(self, request: Request, probes: Probes, match: Match) -> tuple[bool, list[Showing]]:
        """Whether a hand that had to move did not, and each trait that counts as a replay would be known by.

        Only a likely match is examined, so that a flood of strangers stays cheap.
        """
        if match.subject is None or match.score < threshold(request.far):
            return False, []
        still = any(
            (request.followers is not None or cameras.is_camera(self._store, request.caller))
            and liveness.is_still(
                self._store, probes.analyses[trait], request.followers or [], match.subject, sample
            )
            for trait, sample in match.samples.items()
            if trait in liveness.TRAITS
        )
        if still or request.caller.trusted or not self._limits.refuse_replays:
            return still, []
        return False, [
            self._replays.examine(probes.analyses[trait], match.subject, sample)
            for trait, sample in match.samples.items()
        ]


def _fake(transaction: Transaction, still: bool, showings: list[Showing]) -> Reason | None:
    if still:
        return "not_live"
    return "replay" if any(showing.is_replay(transaction) for showing in showings) else None
