"""From scenarios to what their sensors record."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from axle_core.arrays import Array
from axle_core.dataset import Entry
from axle_train.simulator.boxes import box_accelerations, draw_cross_talk
from axle_train.simulator.labels import manifest_rows
from axle_train.simulator.lateral import draw_alignment, draw_wheelset, sway
from axle_train.simulator.scenario import (
    Scenario,
    Stream,
    campaign_clock,
    draw_fault,
    draw_scenario,
)
from axle_train.simulator.settings import Campaign
from axle_train.simulator.vertical import LANES, Response, respond


class Run(NamedTuple):
    number: int
    samples: Array
    rows: list[Entry]


def batch_size(campaign: Campaign) -> int:
    """How many runs are stepped together."""
    return LANES // campaign.wheels


def simulate_batch(campaign: Campaign, numbers: Sequence[int]) -> list[Run]:
    """Each run depends on the campaign and its own number alone."""
    scenarios = [draw_scenario(campaign, n, draw_fault(campaign, n)) for n in numbers]
    return [
        Run(scenario.number, samples, manifest_rows(campaign, scenario))
        for scenario, samples in zip(scenarios, record(campaign, scenarios), strict=True)
    ]


def record(campaign: Campaign, scenarios: Sequence[Scenario]) -> list[Array]:
    """A batch's accelerations in g: [samples] for a wheel, and [samples, 4] for a wheelset."""
    clock = campaign_clock(campaign)
    wheels = [wheel for scenario in scenarios for wheel in scenario.wheels]
    by_run = (np.split(part, len(scenarios)) for part in respond(wheels, clock.ticks, clock.tick_s))
    recordings = []
    for scenario, vertical in zip(scenarios, map(Response, *by_run), strict=True):
        channels = list(vertical.box_acceleration)
        if campaign.wheels == 2:
            channels = _both_boxes(campaign, scenario, vertical)
        noise = Stream.NOISE.of(campaign, scenario.number)
        measured = [scenario.sensor.measure(channel, clock, noise) for channel in channels]
        recordings.append(np.column_stack(measured).squeeze())
    return recordings


def _both_boxes(campaign: Campaign, scenario: Scenario, vertical: Response) -> list[Array]:
    clock, rng = campaign_clock(campaign), Stream.LATERAL.of(campaign, scenario.number)
    vehicle, track, motion, *_ = scenario.wheels[0]
    top_speed = max(motion.speed, motion.speed_at(clock.total_s))
    wheelset = draw_wheelset(rng, vehicle, campaign.vehicle.conicity, top_speed)
    cross_talk, distance = draw_cross_talk(rng), motion.distance_at(clock.total_s)
    alignment = draw_alignment(rng, campaign.track.alignment_mm, distance, top_speed)
    difference = scenario.fault.left_larger_by
    lateral = sway(wheelset, difference, alignment, motion, vertical.contact_force, clock.tick_s)
    return box_accelerations(vehicle, track, cross_talk, vertical, lateral, clock.tick_s)
