"""A picture of a recording, with a row of four plots for each channel."""

import math
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from axle_core.arrays import Array
from axle_core.errors import InputError
from axle_core.front_end import FRACTION_BITS, Signal
from axle_core.outputs import MAKER, output_file
from axle_core.recording import Recording
from axle_core.recording.defects import Defect, join
from axle_core.recording.resampling import resample
from axle_core.recording.spectra import envelope_spectrum, power_spectrum
from axle_core.spool import BLOCK_VALUES, parts

MAKER_KEYS = {".png": "Software", ".svg": "Creator", ".pdf": "Creator"}
MAX_CHANNELS = 8
OUTLINE_POINTS = 2000
EXCERPT_S = 16
SHORTEST_S = 0.1
HARMONICS = 10
LINE, FAINT, MARK = "#1f4e79", "#b8c4d0", "#d9730d"
DEFECT_COLOURS = dict(zip(Defect, ["C3", "C4", "C5", "C6", "C8", "C1", "C7", "C9"], strict=True))
STYLE = {"text.parse_math": False, "font.size": 9, "axes.titlesize": 9, "lines.linewidth": 0.7}


def plot_recording(recording: Recording, out: Path) -> None:
    """Write the signal, its denoised form, its spectrum and its envelope's to a PNG, SVG or PDF."""
    if (maker_key := MAKER_KEYS.get(out.suffix.lower())) is None:
        raise InputError(f"{out} is no picture. End its name in {', '.join(MAKER_KEYS)}.")
    if (rows := len(recording.channels)) > MAX_CHANNELS:
        raise InputError(
            f"A plot takes {MAX_CHANNELS} channels, not {rows}. Choose with --channel."
        )
    with output_file(out) as fresh, rc_context(STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(16, 0.4 + 2.8 * rows), layout="constrained")
        name = recording.path.name.encode(errors="replace").decode()
        figure.suptitle(f"{name}, {recording.rate_hz:g} Hz")
        for channel, axes in zip(
            recording.channels, figure.subplots(rows, 4, squeeze=False), strict=True
        ):
            _plot_channel(recording, channel, *axes)
        figure.savefig(fresh, format=out.suffix[1:].lower(), dpi=110, metadata={maker_key: MAKER})


def _plot_channel(
    recording: Recording, channel: str, whole: Axes, window: Axes, spectrum: Axes, envelope: Axes
) -> None:
    values, rate = recording.channels[channel], recording.rate_hz
    _plot_signal(whole, recording, channel)
    if not (stretches := recording.stretches(channel, SHORTEST_S)):
        for axes in (window, spectrum, envelope):
            axes.set_axis_off()
        window.set_title(f"No sound stretch lasts {SHORTEST_S} s.")
        return
    frequency, density = power_spectrum([values[stretch] for stretch in stretches], rate)
    spectrum.plot(frequency[1:], 10 * np.log10(density[1:] + 1e-20), color=LINE)
    spectrum.set(title="Spectrum of the sound stretches", xlabel="Hz", ylabel="dB re 1 g²/Hz")

    longest = max(stretches, key=lambda stretch: stretch.stop - stretch.start)
    half, middle = round(EXCERPT_S * rate / 2), (longest.start + longest.stop) // 2
    excerpt = slice(max(longest.start, middle - half), min(longest.stop, middle + half))
    _plot_denoised(window, values[excerpt], rate, excerpt.start / rate)
    _plot_envelope(envelope, recording, channel, excerpt)


def _plot_signal(axes: Axes, recording: Recording, channel: str) -> None:
    values, rate = recording.channels[channel], recording.rate_hz
    size = math.ceil(len(values) / OUTLINE_POINTS)
    outline = [
        [
            extreme.reduceat(values[part], np.arange(0, part.stop - part.start, size))
            for extreme in (np.fmin, np.fmax)
        ]
        for part in parts(values, rows=size * math.ceil(BLOCK_VALUES / size))
    ]
    heights: Array = np.concatenate(outline, axis=1).T.ravel()
    axes.plot(np.arange(len(heights)) // 2 * size / rate, heights, color=LINE)
    for defect, spans in recording.surveys[channel].defects.items():
        bars = [(start / rate, (stop - start) / rate) for start, stop in join(spans, 4 * size)]
        across = axes.get_xaxis_transform()
        colour = DEFECT_COLOURS[defect]
        axes.broken_barh(
            bars, (0, 1), transform=across, color=colour, alpha=0.45, lw=1.5, label=defect
        )
        axes.legend(loc="upper right", fontsize=7)
    axes.locator_params(axis="x", nbins=5)
    axes.set_title(channel, fontweight="bold")
    axes.set(xlabel="s", ylabel="g")


def _plot_denoised(axes: Axes, values: Array, rate_hz: float, start_s: float) -> None:
    signal = Signal()
    resampled = np.concatenate(list(resample(values, rate_hz, signal.rate_hz)))
    if len(resampled) < signal.window:
        axes.set_axis_off()
        axes.set_title("No sound stretch lasts a window.")
        return
    start = np.clip(
        np.abs(resampled).argmax() - signal.window // 2, 0, len(resampled) - signal.window
    )
    frame = resampled[start : start + signal.window]
    frame = frame - frame.mean()
    gain = 100 / max(np.abs(frame).max(), 1e-9)  # so that the sensor's step hides no quiet signal
    denoised = signal.front_end.denoise(signal.to_counts(frame * gain)[None])[0]
    milliseconds = np.arange(signal.window) * 1000 / signal.rate_hz
    axes.plot(milliseconds, frame, color=FAINT, lw=2, label="as recorded")
    denoised = denoised / (gain * (signal.counts_per_g << FRACTION_BITS))
    axes.plot(milliseconds, denoised, color=LINE, label="denoised")
    axes.legend(loc="upper right", fontsize=7)
    since = f"ms from {start_s + start / signal.rate_hz:,.2f} s"
    axes.set(title="A loud window, wavelet-denoised", xlabel=since, ylabel="g")


def _plot_envelope(axes: Axes, recording: Recording, channel: str, excerpt: slice) -> None:
    rate, speed_kmh = recording.rate_hz, recording.speed_kmh
    speeds = recording.timelines[channel].speeds_over(excerpt)
    if speeds is not None:
        speed_kmh = float(speeds.mean())
    frequency, amplitude = envelope_spectrum(recording.channels[channel][excerpt], rate, speeds)
    title = f"Envelope spectrum, {excerpt.start / rate:,.1f} to {excerpt.stop / rate:,.1f} s"
    highest_hz = 100.0
    if speed_kmh and recording.wheel_radius_m:
        turn_hz = speed_kmh / 3.6 / (2 * math.pi * recording.wheel_radius_m)
        highest_hz = (HARMONICS + 0.5) * turn_hz
        harmonics = turn_hz * np.arange(1, HARMONICS + 1)
        label = f"rotation, {turn_hz:.3g} Hz, and its harmonics"
        across = axes.get_xaxis_transform()
        axes.vlines(harmonics, 0, 1, MARK, ":", label=label, transform=across, lw=1)
        axes.legend(loc="upper right", fontsize=7)
    else:
        wanted = ["--speed"] * (not speed_kmh) + ["--radius"] * (not recording.wheel_radius_m)
        title += f"\nGive {' and '.join(wanted)} to mark the rotation."
    shown = frequency <= highest_hz
    axes.plot(frequency[shown], amplitude[shown], color=LINE)
    axes.set(title=title, xlabel="Hz", ylabel="g", ylim=(0, 1.2 * amplitude[shown].max() or 1))
