"""Computes a turn's verdict from its changes and its runs. Call it from a worker thread."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from rolltop.agent.checks.runs import JudgedRun
from rolltop.agent.checks.suite_changes import is_test_path, suite_change
from rolltop.agent.checks.turn_files import TurnFile, broken_files, is_document
from rolltop.core.text import first_few
from rolltop.core.verdicts import CheckRun, FileProblem, SuiteChange, Verdict, VerdictState
from rolltop.workspace.checkpoints.diffs import label
from rolltop.workspace.checkpoints.planning import by_path
from rolltop.workspace.checkpoints.states import UNSURE, PathChange

MOST_LISTED = 50
_MOST_RUNS = 12
_SCRIPT = re.compile(r"(?:(?:sh|python[\d.]*|node|ruby)(?: -\w+)* (?:\./)?|(?:^|[;&|(] *)(?:\./)?)([\w./-]+)")


def verdict_of(
    files: list[TurnFile], changes: Sequence[PathChange], judged: Sequence[JudgedRun], findings: Iterable[FileProblem]
) -> Verdict:
    """`changes` has those that were undone again too: a run that saw one of them did not test what is there now."""
    by_moment: dict[int, list[PathChange]] = defaultdict(list)
    moments, file_at = {one.moment for one in judged}, {file.steps[0].path: file for file in files}
    for change in changes:
        is_output = change.at in moments or change.origin == "job"
        if not is_output or _is_source(change, file_at.get(change.path)):
            by_moment[change.at].append(change)
    overtaken = bool(judged) and any(file.is_code and not file.is_built and file.is_changed_since for file in files)
    latest = _latest(judged)
    later = [_changed_since(one.moment, by_moment) for one in latest]
    runs = [
        replace(_placed(one, by_moment.get(one.moment, [])), stale=overtaken or bool(paths))
        for one, paths in zip(latest, later, strict=True)
    ]
    state = _state([run for run in runs if not run.stale])
    if not overtaken and state in ("unchecked", "partial"):
        runs = _despite_documents(runs, later)
        state = "unchecked" if _state([run for run in runs if not run.stale]) == "unchecked" else "partial"
    meant = {change.path for own in by_moment.values() for change in own}
    work = [file for file in files if not file.is_built or file.steps[0].path in meant]
    broken = broken_files(work)
    tests = [one for f in work if _may_hold_tests(f, moments) and (one := suite_change(f.path, *f.texts))]
    scripts = {name for run in runs for name in _SCRIPT.findall(run.rerun)} - {one.path for one in tests}
    tests += [
        SuiteChange(f.path, "changed", "the check's own script") for f in work if f.path in scripts and not f.created
    ]
    runs = sorted(runs, key=lambda run: (not run.stale, not run.stale and run.outcome == "failed"))
    return Verdict(
        "failed" if broken else state,
        len(files),
        tuple(runs[-_MOST_RUNS:]),
        tuple(broken[:MOST_LISTED]),
        tuple(sorted(tests, key=lambda change: change.change == "added")[:MOST_LISTED]),
        tuple(findings)[:MOST_LISTED],
    )


def _is_source(change: PathChange, file: TurnFile | None) -> bool:
    """Whether a change made during a run is more than the output that tests and builds leave behind."""
    if file is None or file.is_built:
        return False
    return not file.created or file.is_code or change.path.endswith(".snap")


def _may_hold_tests(file: TurnFile, moments: set[int]) -> bool:
    is_output = file.created and not file.is_code and file.steps[0].at in moments
    return not is_output and (
        is_test_path(file.path) or not file.is_code or file.path.endswith((".rs", "config.ts", "config.js"))
    )


def _latest(judged: Sequence[JudgedRun]) -> list[JudgedRun]:
    """Keeps the last run of each command. A pass of all the tests also replaces that runner's runs of some."""
    kept: dict[tuple[str, ...], JudgedRun] = {}
    for one in sorted(judged, key=lambda one: one.moment):
        if one.run.outcome == "passed" and len(one.key) == 1 and not one.run.partial:
            kept = {key: old for key, old in kept.items() if key[0] != one.key[0]}
        old = kept.pop(one.key, None)
        if old and old.run.outcome == "failed" and one.run.outcome == "unclear":
            kept[(*one.key, "failed")] = old
        kept[one.key] = one
    return list(kept.values())


def _changed_since(moment: int, by_moment: Mapping[int, list[PathChange]]) -> list[str]:
    """Changes that cancel out, as a switch of branch and a merge do, leave the files that a run saw."""
    later = (change for at in sorted(by_moment) if at > moment for change in by_moment[at])
    histories = by_path(later).items()
    return [label(path) for path, own in histories if own[0].before != own[-1].after or own[-1].after == UNSURE]


def _despite_documents(runs: list[CheckRun], later: list[list[str]]) -> list[CheckRun]:
    """Lets a pass count that only documents have followed, and names them. `later` has each run's later changes."""
    if any(run.outcome == "failed" for run in runs):
        return runs
    return [
        replace(run, stale=False, note=f"{run.note}, before the edit to {first_few(paths, 2)}")
        if run.outcome == "passed" and paths and all(is_document(path) and not is_test_path(path) for path in paths)
        else run
        for run, paths in zip(runs, later, strict=True)
    ]


def _placed(one: JudgedRun, own: list[PathChange]) -> CheckRun:
    """A command's own change came before its tests only if the part before them names the file."""
    saved = re.findall(r"(?:>|\btee(?: -a)? ) *([^\s;&|]+\.(?:txt|out|xml|json))", one.run.command)
    unnamed = {change.path for change in own if change.path.rpartition("/")[2] not in one.prelude} - set(saved)
    if unnamed and one.run.outcome == "passed":
        note = f"the command exited well, but {first_few(unnamed, 2)} changed while it ran"
        return replace(one.run, outcome="unclear", note=note)
    return one.run


def _state(fresh: list[CheckRun]) -> VerdictState:
    passed = [run for run in fresh if run.outcome == "passed"]
    if any(run.outcome == "failed" for run in fresh):
        return "failed"
    if any(run.kind != "check" and not run.partial for run in passed):
        return "passed"
    return "partial" if passed else "unchecked"
