"""A run's ground truth, as rows of a manifest."""

from itertools import product

from axle_core.dataset import Entry
from axle_train.simulator.motion import KMH
from axle_train.simulator.scenario import Scenario
from axle_train.simulator.settings import Campaign
from axle_train.simulator.treads import Flat

SIDES = ("left", "right")
AXES = ("vertical", "lateral")


def manifest_rows(campaign: Campaign, scenario: Scenario) -> list[Entry]:
    """One row for a wheel, or one for each of a wheelset's four channels."""
    if campaign.wheels == 1:
        return [_wheel_row(campaign, scenario, 0)]
    difference_mm = round(abs(scenario.fault.left_larger_by) * 1000, 6)
    unequal = difference_mm >= campaign.radius.difference_mm.low
    smaller = "right" if scenario.fault.left_larger_by > 0 else "left"
    wheels = [_wheel_row(campaign, scenario, wheel) for wheel in range(2)]
    return [
        row.model_copy(
            update={
                "channel": str(channel),
                "axle": "1",
                "side": side,
                "axis": axis,
                "radius_difference_mm": difference_mm,
                "label": "radius" if unequal and row.label == "healthy" else row.label,
                "notes": row.notes | {"smaller_wheel": smaller if difference_mm else "none"},
            }
        )
        for channel, ((side, row), axis) in enumerate(
            product(zip(SIDES, wheels, strict=True), AXES)
        )
    ]


def _wheel_row(campaign: Campaign, scenario: Scenario, wheel: int) -> Entry:
    vehicle, _, motion, *_ = scenario.wheels[wheel]
    flats, sensor, name = scenario.fault.flats[wheel], scenario.sensor, f"run_{scenario.number:06d}"
    deepest = flats[0] if flats else Flat(chord=0)
    return Entry(
        file=f"{name}.npy",
        run=f"seed_{campaign.seed}_{name}",
        rate_hz=campaign.sensor.rate_hz,
        unit="g",
        speed_kmh=scenario.reported_kmh,
        wheel_radius_m=vehicle.wheel_radius,
        flat_depth_mm=round(deepest.depth(vehicle.wheel_radius) * 1000, 5),
        flat_length_mm=round(deepest.chord * 1000, 2),
        label="flat" if flats else "healthy",
        source="simulated",
        notes={
            "speed_change_kmh": f"{motion.acceleration * campaign.duration_s / KMH:.2f}",
            "flats": str(len(flats)),
            "flat_wear": f"{deepest.wear:.3f}",
            "flat_visible_mm": f"{deepest.visible_length * 1000:.2f}",
            "look_alikes": " ".join(scenario.look_alikes[wheel]) or "none",
            "quieter_db": f"{scenario.quieter_db:.1f}",
            "logger_rate_hz": f"{campaign.sensor.rate_hz / (1 + sensor.half_rate):g}",
            "bandwidth_hz": f"{sensor.bandwidth_hz:.0f}" if sensor.bandwidth_hz else "none",
            "noise_g": f"{sensor.noise_g:.3g}",
        },
    )
