"""Paper 2's Tables 7 to 10: logistic regression and K nearest neighbours on slices."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, mean_squared_error, r2_score, recall_score
from sklearn.model_selection import GroupShuffleSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from axle_core.errors import InputError
from axle_core.flats import flat_length
from axle_core.progress import progress
from axle_train.papers.labelling import Row, revolution_samples, slice_row
from axle_train.papers.results import SPLITS, Comparison
from axle_train.papers.slicing import find_slices
from axle_train.simulator.labels import manifest_rows
from axle_train.simulator.runs import record
from axle_train.simulator.scenario import Scenario, draw_fault, draw_scenario
from axle_train.simulator.settings import Campaign

SPEEDS_KMH, DEPTHS_MM = range(100, 401, 50), (0.2, 0.4, 0.6)
RADIUS_M, RATE_HZ, RUNS_PER_CELL = 0.43, 1000, 8
TEST_SHARE, FEWEST_RUNS = 0.3, 4
NO_LOOK_ALIKES = dict.fromkeys(
    ["out_of_round", "polygonal_wear", "corrugation", "joints", "welds", "squats"], 0
)
STANDARD_ROUGHNESS = {"rail_db": 0, "wheel_db": 0}
STAND_INS: dict[str, dict[str, object]] = {
    "vehicle": {
        "look_alikes": NO_LOOK_ALIKES,
        "roughness": STANDARD_ROUGHNESS | {"quiet_share": 0},
    },
    "rig": {
        "look_alikes": NO_LOOK_ALIKES,
        "roughness": STANDARD_ROUGHNESS | {"quiet_share": 1, "quieter_db": 12},
        "vehicle": {"wheel_radius_m": RADIUS_M, "wheel_load_kn": 30, "unsprung_mass_kg": 750},
    },
}
METHODS = ("logistic regression", "KNN")
# The features beside speed, and the paper's accuracy and recall for each method.
ABLATIONS: dict[int, dict[tuple[str, ...], tuple[tuple[float, float], ...]]] = {
    7: {("mean_g",): ((74.8, 69.4), (89.9, 88.5))},
    8: {
        ("fft_g",): ((94.2, 92.5), (90.3, 87.5)),
        ("envelope_g",): ((94.1, 91.9), (86.2, 81.2)),
        ("envelope_share",): ((94.3, 95.8), (76.2, 67.1)),
    },
    9: {
        ("mean_g", "fft_g"): ((99.33, 99.36), (98.6, 98.0)),
        ("mean_g", "envelope_g"): ((97.4, 96.3), (97.7, 96.8)),
        ("mean_g", "envelope_share"): ((95.4, 96.0), (97.6, 97.0)),
    },
}
DOMAINS = {7: "time", 8: "frequency", 9: "time and frequency"}
FUSION_FEATURES = {METHODS[0]: ("envelope_share",), METHODS[1]: ("mean_g", "fft_g")}
# MSE and R² for each method, trained on the first source, the second, and both.
FUSION = (
    ((0.3366, -0.353), (0.297, -0.189)),
    ((0.069, 0.72), (0.148, 0.401)),
    ((0.003, 0.987), (0.002, 0.989)),
)
LEAK = "healthy wheels' peaks called faults, %"


def simulated_slices() -> list[Row]:
    """The paper's grid of speeds and depths, twice. Every second wheel has no flat."""
    cells, rows = list(product(STAND_INS, SPEEDS_KMH, DEPTHS_MM)), []
    for seed, (source, speed, depth) in enumerate(progress(cells, "Simulating", len(cells))):
        settings = {
            "seed": seed,
            "duration_s": 2,
            "speed": {"kmh": speed, "changing_share": 0},
            "flat": {
                "length_mm": flat_length(depth, 1000 * RADIUS_M),
                "wear": 0,
                "several_share": 0,
            },
            "vehicle": {"wheel_radius_m": RADIUS_M},
            "sensor": {"rate_hz": RATE_HZ, "half_rate_share": 0, "noise_g": 0.02, "step_g": 0.01},
        }
        campaign = Campaign.model_validate(settings | STAND_INS[source])
        scenarios = _on_one_vehicle(campaign)
        for scenario, samples in zip(scenarios, record(campaign, scenarios), strict=True):
            entry = manifest_rows(campaign, scenario)[0].model_copy(update={"source": source})
            pieces = find_slices(samples, RATE_HZ, revolution_samples(RATE_HZ, speed, RADIUS_M))
            rows += [slice_row(entry, speed, RADIUS_M, piece) for piece in pieces]
    return rows


def _on_one_vehicle(campaign: Campaign) -> list[Scenario]:
    """Like the paper, a source has one vehicle on one track. Each run has its own roughness."""
    origin = campaign.model_copy(update={"seed": 0})
    vehicle, track, *_ = draw_scenario(origin, 0, draw_fault(origin, 0)).wheels[0]
    drawn = (draw_scenario(campaign, n, draw_fault(campaign, n)) for n in range(RUNS_PER_CELL))
    return [replace(s, wheels=[s.wheels[0]._replace(vehicle=vehicle, track=track)]) for s in drawn]


def shallow_tables(rows: list[Row], seeds: int, origin: str) -> list[Comparison]:
    """`origin` is a sentence on where the slices are from."""
    every = pd.DataFrame(rows).fillna({"source": "unstated"})
    unsized = every.file[every.flat_depth_mm.isna()]
    slices = every[(every.wheel == "flat") & ~every.file.isin(unsized)].copy()
    slices["depth"] = slices.flat_depth_mm.round(1).astype(str)
    decoys = every[(every.wheel == "healthy") & (every.part == "fault")]
    if (
        slices.groupby("source").run.nunique().reindex(every.source.unique(), fill_value=0).min()
        < FEWEST_RUNS
    ):
        raise InputError(
            f"Each source needs {FEWEST_RUNS} runs with a flat of known depth. Add runs."
        )
    tables = [_ablation(number, slices, decoys, seeds, origin) for number in ABLATIONS]
    return tables + ([_fusion(slices, seeds, origin)] if slices.source.nunique() == 2 else [])


def _ablation(
    number: int, slices: pd.DataFrame, decoys: pd.DataFrame, seeds: int, origin: str
) -> Comparison:
    published: dict[tuple[str, str], str] = {}
    for features, by_method in ABLATIONS[number].items():
        for method, (accuracy, recall) in zip(METHODS, by_method, strict=True):
            row = _row(features, method)
            published |= {(row, "accuracy, %"): f"{accuracy}", (row, "recall, %"): f"{recall}"}
            published |= {(row, LEAK): ""} if len(decoys) and method == METHODS[0] else {}
    remark = (
        f"{origin} Logistic regression tells fault slices from normal ones, and KNN the depth. "
        "As in the paper, both kinds are cut from wheels with a flat, and a window is a slice. "
        "The added rows cut healthy wheels in the same way: a high figure means that the cut "
        "was learnt."
    )
    table = Comparison(
        f"paper2_table{number}",
        f"Paper 2, Table {number}: {DOMAINS[number]} domain",
        remark,
        published,
    )
    for (split, training, test), features, method in product(
        _splits(slices, seeds), ABLATIONS[number], METHODS
    ):
        columns, binary = ["speed_kmh", *features], method == METHODS[0]
        target = "label" if binary else "depth"
        fitted = _model(method).fit(training[columns], training[target])
        true, found = test[target], fitted.predict(test[columns])
        recall = recall_score(
            true, found, labels=["fault"] if binary else true.unique(), average="macro"
        )
        figures = {"accuracy, %": 100 * accuracy_score(true, found), "recall, %": 100 * recall}
        if binary and len(decoys):
            figures[LEAK] = 100 * np.mean(fitted.predict(decoys[columns]) == "fault")
        table.add(_row(features, method), split, figures)
    return table


def _fusion(slices: pd.DataFrame, seeds: int, origin: str) -> Comparison:
    first, second = slices.source.unique()
    trainings = {first: [first], second: [second], "both": [first, second]}
    published = {
        (f"{name}: {method}", measure): f"{figure}"
        for name, by_method in zip(trainings, FUSION, strict=True)
        for method, figures in zip(METHODS, by_method, strict=True)
        for measure, figure in zip(("MSE", "R²"), figures, strict=True)
    }
    remark = (
        f"{origin} Each model is trained on one source or on both, and tested on both. {first} "
        f"stands beside the paper's SIMPACK rows, and {second} beside its rig's."
    )
    table = Comparison("paper2_table10", "Paper 2, Table 10: fusion", remark, published, digits=3)
    for (split, training, test), name, method in product(
        _splits(slices, seeds), trainings, METHODS
    ):
        columns, known = (
            ["speed_kmh", *FUSION_FEATURES[method]],
            training[training.source.isin(trainings[name])],
        )
        found = (
            _model(method).fit(known[columns], (known.label == "fault") * 1).predict(test[columns])
        )
        true = (test.label == "fault") * 1
        table.add(
            f"{name}: {method}",
            split,
            {"MSE": mean_squared_error(true, found), "R²": r2_score(true, found)},
        )
    return table


def _splits(slices: pd.DataFrame, seeds: int) -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame]]:
    """Each source is split by itself, so that both sides have it."""
    for split, seed in product(SPLITS, range(seeds)):
        tested = np.zeros(len(slices), bool)
        for places in slices.groupby("source").indices.values():
            groups = slices.run.iloc[places] if split == "by run" else places
            splitter = GroupShuffleSplit(1, test_size=TEST_SHARE, random_state=seed)
            tested[places[next(splitter.split(places, groups=groups))[1]]] = True
        yield split, slices[~tested], slices[tested]


def _model(method: str) -> Pipeline:
    classifier = LogisticRegression() if method == METHODS[0] else KNeighborsClassifier()
    return make_pipeline(StandardScaler(), classifier)


def _row(features: tuple[str, ...], method: str) -> str:
    return f"{' + '.join(features)}: {method}"
