"""Tries the options that an error suggests, to offer only those that work and to name all a file needs."""

from collections.abc import Callable
from dataclasses import dataclass

from hushmote.ingest.files.options import ReadOptions
from hushmote.ingest.files.problems import FileProblem, Fix

_MAX_TRIALS, _MAX_PROBLEMS = 24, 6

Trial = Callable[[ReadOptions], FileProblem | None]  # reads the file, and gives its first problem


@dataclass(frozen=True)
class _Outcome:
    problems: list[FileProblem]  # in the order in which they are met
    is_cured: bool  # the first fix of each, taken together, makes the file readable

    @property
    def fix(self) -> Fix:
        return tuple(option for it in self.problems for fix in it.fixes[:1] for option in fix)


def checked(problem: FileProblem, options: ReadOptions, trial: Trial) -> FileProblem:
    """The problem, without the fixes that fail, and with the problems that would follow it."""
    problem.others = _Search(trial).follow(problem, options, 1).problems[1:]
    return problem


class _Search:
    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self._trials_left = _MAX_TRIALS

    def follow(self, problem: FileProblem | None, options: ReadOptions, depth: int) -> _Outcome:
        if problem is None:
            return _Outcome([], is_cured=True)
        if problem.others:  # found at the end of the file, so nothing can follow
            others, problem.others = problem.others, ()
            return _Outcome([problem, *others], is_cured=True)
        if not problem.fixes or depth >= _MAX_PROBLEMS or self._trials_left <= 0:
            return _Outcome([problem], is_cured=bool(problem.fixes))
        outcomes: dict[Fix, _Outcome] = {}
        for fix in problem.fixes:
            fixed = options.with_fix(fix)
            cure = next((it for it in outcomes.values() if it.is_cured), None)
            if cure and cure.fix and not self._try(fixed.with_fix(cure.fix)):
                outcomes[fix] = cure
            elif fixed != options and not _is_same(problem, following := self._try(fixed)):
                outcomes[fix] = self.follow(following, fixed, depth + 1)
        # If the file has an error that no option cures, a fix need only get past its own problem.
        problem.fixes = [fix for fix, it in outcomes.items() if it.is_cured] or list(outcomes)
        rest = outcomes[problem.fixes[0]] if problem.fixes else _Outcome([], is_cured=False)
        return _Outcome([problem, *rest.problems], rest.is_cured)

    def _try(self, options: ReadOptions) -> FileProblem | None:
        self._trials_left -= 1
        return self._trial(options)


def _is_same(problem: FileProblem, other: FileProblem | None) -> bool:
    return other is not None and (other.cause == problem.cause or other.fixes == problem.fixes)
