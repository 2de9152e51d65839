"""Warnings about mistyped roles, for flows whose agents are known only once they run."""

from difflib import get_close_matches

from camel_rp.jobs.config import ROLES_BESIDE_THE_FLOW
from camel_rp.jobs.job import Job
from camel_rp.store.totals import Totals
from camel_rp.text.terminal import say


def warn_of_mistyped_roles(job: Job, totals: Totals) -> None:
    """Warn only of near misses, since early in a run an agent may simply not have spoken yet."""
    for role in _unused(job, totals):
        for meant in get_close_matches(role, _callers(totals) - job.role_models.roles.keys(), 1):
            say(f"Warning: there are settings for the role {role!r}, but the agent is {meant!r}. Stop, and mend that.")


def warn_of_unused_roles(job: Job, totals: Totals) -> None:
    for role in _unused(job, totals):
        agents = ", ".join(sorted(_callers(totals)))
        say(f"Warning: the settings of the role {role!r} were not used. The agents that made calls are: {agents}.")


def _unused(job: Job, totals: Totals) -> list[str]:
    if job.flow.seats() or not _callers(totals):
        return []
    return sorted(job.role_models.roles.keys() - _callers(totals) - set(ROLES_BESIDE_THE_FLOW))


def _callers(totals: Totals) -> set[str]:
    return {*totals.of("calls"), *totals.of("cache_hits")}
