"""What a campaign's file may say, with the defaults and the limits."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from axle_core.stored import Record
from axle_train.simulator.draws import Span

FORMAT_VERSION = 1

Share = Annotated[float, Field(ge=0, le=1)]


def within(least: float, most: float) -> BeforeValidator:
    """Accepts a number or [low, high] inside these limits."""

    def span(value: object) -> Span:
        match value if isinstance(value, list | tuple) else [value, value]:
            case [int() | float() as low, int() | float() as high] if least <= low <= high <= most:
                return Span(low, high)
        raise ValueError(f"it must be a number or [low, high], from {least:g} to {most:g}")

    return BeforeValidator(span)


class SpeedSettings(Record):
    kmh: Annotated[Span, within(10, 400)] = Span(15.0, 400.0)
    spread: Literal["uniform", "log"] = "uniform"
    changing_share: Share = 0.4
    acceleration_ms2: Annotated[Span, within(-3, 3)] = Span(-1.0, 1.0)


class FlatSettings(Record):
    length_mm: Annotated[Span, within(5, 150)] = Span(13.0, 100.0)
    wear: Annotated[Span, within(0, 1)] = Span(0.0, 0.8)
    several_share: Share = 0.25
    both_wheels_share: Share = 0.5
    abrupt_share: Share = 0.0


class RadiusSettings(Record):
    difference_mm: Annotated[Span, within(0, 12)] = Span(2.0, 8.0)
    healthy_mm: Annotated[Span, within(0, 12)] = Span(0.0, 0.3)

    @model_validator(mode="after")
    def _classes_are_apart(self) -> Self:
        if self.difference_mm.low <= self.healthy_mm.high:
            raise ValueError(f"difference_mm must lie above healthy_mm, {list(self.healthy_mm)}")
        return self


class VehicleSettings(Record):
    wheel_radius_m: Annotated[Span, within(0.25, 0.7)] = Span(0.42, 0.46)
    wheel_load_kn: Annotated[Span, within(20, 180)] = Span(50.0, 105.0)
    unsprung_mass_kg: Annotated[Span, within(400, 2500)] = Span(600.0, 1100.0)
    mode_damping: Annotated[Span, within(0.005, 0.3)] = Span(0.015, 0.06)
    mode_strength: Annotated[Span, within(0, 0.7)] = Span(0.15, 0.5)
    conicity: Annotated[Span, within(0.02, 0.5)] = Span(0.05, 0.3)


class TrackSettings(Record):
    alignment_mm: Annotated[Span, within(0.01, 5)] = Span(0.4, 2.0)


class RoughnessSettings(Record):
    rail_db: Annotated[Span, within(-60, 20)] = Span(-4.0, 12.0)
    wheel_db: Annotated[Span, within(-60, 20)] = Span(-8.0, 6.0)
    quiet_share: Share = 0.3
    quieter_db: Annotated[Span, within(0, 60)] = Span(0.0, 30.0)


class LookAlikeShares(Record):
    out_of_round: Share = 0.1
    polygonal_wear: Share = 0.2
    corrugation: Share = 0.2
    joints: Share = 0.25
    welds: Share = 0.6
    squats: Share = 0.25


class SensorSettings(Record):
    rate_hz: Annotated[int, Field(ge=500, le=10_000)] = 2000
    bandwidth_per_rate: Annotated[Span, within(0.05, 0.49)] = Span(0.35, 0.425)
    half_rate_share: Share = 0.15
    unfiltered_share: Share = 0.15
    noise_g: Annotated[Span, within(1e-6, 5)] = Span(0.002, 0.3)
    step_g: Annotated[Span, within(1e-6, 5)] = Span(0.001, 0.2)


class Campaign(Record):
    format_version: Annotated[int, Field(ge=1)] = FORMAT_VERSION
    fault: Literal["flat", "radius", "both"] = "flat"
    runs: Annotated[int, Field(ge=1, le=10**6)] = 2000
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    duration_s: Annotated[float, Field(ge=0.5, le=60)] = 4.096
    both_boxes: bool = False
    speed: SpeedSettings = SpeedSettings()
    flat: FlatSettings = FlatSettings()
    radius: RadiusSettings = RadiusSettings()
    vehicle: VehicleSettings = VehicleSettings()
    track: TrackSettings = TrackSettings()
    roughness: RoughnessSettings = RoughnessSettings()
    look_alikes: LookAlikeShares = LookAlikeShares()
    sensor: SensorSettings = SensorSettings()

    @property
    def wheels(self) -> int:
        """How many wheels a run has: one, or a wheelset's two."""
        return 2 if self.both_boxes or self.fault != "flat" else 1
