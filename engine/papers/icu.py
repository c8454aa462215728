"""LLS-SVR tuned by cautious PSO, as the intensive care paper ran it."""

import numpy as np

from engine.catalogue.components import CLASSIFIERS
from engine.catalogue.context import FitContext
from engine.cohort.metadata import Cohort
from engine.models import Encoder
from engine.models.discrimination import training_auroc
from engine.models.published.lssvr import FULL
from engine.models.training import Training, fit_on
from engine.optimizers.particle_swarm import converged_at
from engine.papers.findings import Findings, Grid, Heatmap, Lines, Paper
from engine.papers.protocol import as_the_papers_do, validated_accuracy

RUNS = 10
_OPTIMIZERS = {"llssvr-crpso": "Cautious PSO", "llssvr-pso": "Plain PSO", "llssvr-ga": "Genetic algorithm"}


def _encoded(cohort: Cohort, context: FitContext) -> Training:
    training = as_the_papers_do(cohort, context)
    return training.with_features(
        fit_on(Encoder(cohort.metadata.categorical, "none"), training).transform(training.X)
    )


def published(cohort: Cohort, context: FitContext) -> Findings:
    """Scored on the very residuals that the swarm minimised."""
    training = _encoded(cohort, context)
    scores = fit_on(CLASSIFIERS["llssvr-crpso"].build(context), training).tuning_scores_
    # Holding a row out moves the others' mean away from its own class, enough to rank noise backwards.
    logs, weights = np.log10(1 + np.eye(scores.shape[1])[training.y]), training.weights
    drift = (logs - np.average(logs, 0, weights)) * (weights / (weights.sum() - weights))[:, None]
    scores = np.log10(scores) + drift
    accuracy = np.average(scores.argmax(axis=1) == training.y, weights=training.weights)
    return Findings(auroc=training_auroc(scores.round(12), training), headline=float(accuracy))


def experiments(cohort: Cohort, context: FitContext) -> Findings:
    training = _encoded(cohort, context)
    models = {
        label: CLASSIFIERS[name]
        .build(context)
        .set_params(n_iterations=FULL["n_iterations"], n_widths=FULL["n_widths"])
        for name, label in _OPTIMIZERS.items()
    }
    surface = models["Cautious PSO"].surface(training.X, training.y, training.weights, training.groups)
    searches = {
        label: [
            model.search().minimise(surface, 2, np.random.default_rng([context.seed, run]))
            for run in range(RUNS)
        ]
        for label, model in models.items()
    }
    each_run, summary, series = [], [], {}
    for label, runs in searches.items():
        iterations = [converged_at(run.history) for run in runs]
        for number, (run, iteration) in enumerate(zip(runs, iterations, strict=True), 1):
            C, sigma2 = surface.natural(run.point).tolist()
            each_run.append(
                {
                    "Optimizer": label,
                    "Run": number,
                    "Converged at": iteration,
                    "C": C,
                    "σ²": sigma2,
                    "Error": run.cost,
                }
            )
        summary.append(
            {"Optimizer": label, "Mean iterations": float(np.mean(iterations)), "Fewest": min(iterations)}
            | {"Most": max(iterations), "Mean error": float(np.mean([run.cost for run in runs]))}
        )
        best = np.mean([[step["best"] for step in run.history] for run in runs], axis=0)[:60]
        series[label] = (list(range(1, len(best) + 1)), best.tolist())

    Cs, widths, errors = surface.grid(40)
    positions = surface.natural(searches["Cautious PSO"][0].positions)
    swarm = {f"Iteration {at + 1}": tuple(positions[at].T.tolist()) for at in (0, 4, len(positions) - 1)}
    converged = "A run has converged once it has made 99.9% of its improvement."
    panels = [
        Lines(
            title=f"Convergence, mean of {RUNS} runs",
            note="A search score, not performance.",
            x="Iteration",
            y="Held-out error",
            series=series,
        ),
        Heatmap(
            title="The swarm on the error surface",
            note="The first cautious run. The surface is interpolated between computed points.",
            x="C",
            y="σ²",
            z="Error",
            columns=Cs.tolist(),
            rows=widths.tolist(),
            values=errors.tolist(),
            points=swarm,
        ),
        Grid(title="Iterations to converge", note=converged, rows=summary),
        Grid(
            title="Every run's C and σ²",
            note="A run that converges ends on one of the surface's computed points.",
            rows=each_run,
        ),
    ]
    return Findings(panels=panels)


PAPER = Paper(
    name="icu",
    title="Particle swarm",
    method="llssvr-crpso",
    citation="Chan, Chen, Ting and Phan (2018). An agile mortality prediction model. doi:10.2991/ijcis.11.1.66",
    why="The paper names no test set, so its figure is taken on the rows that tuned the model; with only two "
    "settings to tune, that flatters little.",
    metric="Accuracy",
    published=published,
    validated_headline=validated_accuracy,
    experiments=experiments,
    comparisons=lambda _: {"The paper's comparators": [*_OPTIMIZERS, "svm"]},
)
