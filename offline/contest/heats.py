"""Fit candidates side by side: on this machine's cores, or wherever joblib has been told to work."""

import functools
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from rich.console import Console
from rich.progress import Progress
from sklearn import config_context
from threadpoolctl import ThreadpoolController

from monitor.core.scorers import Classifier, Member
from monitor.errors import PlantwatchError
from offline.contest.candidates import Candidate
from offline.contest.export import export
from offline.contest.resample import resample
from offline.contest.rows import Fold, balanced_sample
from offline.contest.terms import Terms, choose_terms

DESIGN_ROWS = 20_000  # enough to choose terms and scales
CHECK_ROWS = 64

_thread_pools = functools.cache(ThreadpoolController)  # Finding them takes longer than a small fit.


class Entry(NamedTuple):
    member: Member
    note: str


class Heats:
    """Rows labelled -1 are scored but not learned from."""

    def __init__(
        self, features: np.ndarray, labels: np.ndarray, categorical: Sequence[int], *, pairs: bool, seed: int
    ) -> None:
        self._features, self._labels, self._seed = features, labels, seed % 2**32
        self._choose_terms = functools.partial(
            choose_terms, categorical=categorical, pairs=pairs, seed=self._seed
        )
        console = Console(stderr=True)
        self._progress = Progress(
            console=console,
            disable=not console.is_terminal,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._bar = self._progress.add_task("Fitting")

    @contextmanager
    def running(self, fits: int) -> Iterator[None]:
        """Show a progress bar for about this many fits."""
        self._progress.update(self._bar, total=fits)
        # Warnings are swallowed, not filtered: scikit-learn resets the filters, which all threads share.
        with self._progress, _thread_pools().limit(limits=1), warnings.catch_warnings(record=True):
            yield
            self._progress.update(self._bar, completed=fits)

    def out_of_fold(self, field: Sequence[Candidate], folds: Sequence[Fold]) -> tuple[np.ndarray, list[str]]:
        """Raw scores, rows × candidates, and notes. A fold with one class to learn from gets NaN."""
        samples = self._samples(field)
        folds = [fold for fold in folds if all(self._has_both(fold[0], sample) for sample in samples)]
        terms = self._terms([train for train, _ in folds])
        heats = [(at, fold) for at in range(len(field)) for fold in range(len(folds))]

        def arguments(at: int, fold: int) -> tuple[Any, ...]:
            train, test = folds[fold]
            return *self._task(field[at], samples[at], terms[fold], train), self._features[test]

        scores, notes = np.full((len(self._labels), len(field)), np.nan), [""] * len(field)
        results = _spread(_fit_and_score, (arguments(*heat) for heat in heats))
        for (at, fold), (score, notes[at]) in zip(heats, results, strict=True):
            scores[folds[fold][1], at] = score
            self._progress.advance(self._bar)
        return scores, notes

    def final(self, field: Sequence[Candidate]) -> list[Entry]:
        """Each candidate fitted on all rows."""
        rows = np.arange(len(self._labels))
        (terms,), entries = self._terms([rows]), []
        tasks = (self._task(*one, terms, rows) for one in zip(field, self._samples(field), strict=True))
        for entry in _spread(_fit, tasks):
            entries.append(entry)
            self._progress.advance(self._bar)
        return entries

    def _samples(self, field: Sequence[Candidate]) -> list[np.ndarray]:
        """One mask for all of a candidate's fits, so that they see the same share of faults."""
        masks = np.zeros((len(field), len(self._labels)), bool)
        for mask, candidate in zip(masks, field, strict=True):
            mask[balanced_sample(self._labels, candidate.row_limit(self._features.shape[1]), self._seed)] = (
                True
            )
        return list(masks)

    def _has_both(self, rows: np.ndarray, sample: np.ndarray) -> bool:
        return len(np.unique(self._labels[rows[sample[rows]]])) == 2

    def _terms(self, parts: Sequence[np.ndarray]) -> list[Terms]:
        samples = (rows[balanced_sample(self._labels[rows], DESIGN_ROWS, self._seed)] for rows in parts)
        return list(_spread(self._choose_terms, ((self._features[at], self._labels[at]) for at in samples)))

    def _task(
        self, candidate: Candidate, sample: np.ndarray, terms: Terms, rows: np.ndarray
    ) -> tuple[Any, ...]:
        estimator, rows = candidate.build(self._seed, int(sample.sum())), rows[sample[rows]]
        return candidate, estimator, terms, self._features[rows], self._labels[rows], self._seed


def _spread(work: Callable[..., Any], tasks: Iterable[tuple[Any, ...]]) -> Iterator[Any]:
    """Threads, because starting a process takes longer than a whole contest on a small table."""
    parallel = Parallel(n_jobs=-1, prefer="threads", batch_size=1, return_as="generator")
    return parallel(delayed(_alone)(work, *arguments) for arguments in tasks)


def _alone(work: Callable[..., Any], *arguments: Any) -> Any:
    """One thread per task keeps sums in one order, so the model does not depend on the number of cores."""
    _thread_pools().limit(limits=1)
    with config_context(assume_finite=True, skip_parameter_validation=True):
        return work(*arguments)


def _fit(
    candidate: Candidate, estimator: Any, terms: Terms, columns: np.ndarray, labels: np.ndarray, seed: int
) -> Entry:
    design = balanced_sample(labels, DESIGN_ROWS, seed)
    inputs = candidate.view(terms, columns[design], labels[design])
    rows = resample(candidate.sampler, inputs, inputs.of(columns), labels, seed)
    weights = {} if rows.weights is None else {"sample_weight": rows.weights}
    try:
        estimator.fit(rows.values, rows.labels, **weights)
    except ValueError as error:  # AdaBoost gives up if no single cut beats chance.
        raise PlantwatchError(f"{candidate.name} cannot be fitted ({error}); try another --method") from error
    scorer, link = export(estimator, inputs.of(columns[:CHECK_ROWS]))
    return Entry(Member(inputs=inputs, scorer=scorer, link=link), rows.note)


def _fit_and_score(*task: Any) -> tuple[np.ndarray, str]:
    """The scores come from the exported form, so what is judged is what would be shipped."""
    member, note = _fit(*task[:-1])
    return Classifier(members=(member,), bias=0.0).log_odds(task[-1]), note
