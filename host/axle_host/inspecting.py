"""A look at one recording."""

from pathlib import Path

from axle_core.recording import Hints, Recording, read_recording


def inspect(path: Path, hints: Hints | None = None, plot: Path | None = None) -> Recording:
    """Read a recording and find its defects. `plot` is a `.png`, `.svg` or `.pdf` to draw it in."""
    recording = read_recording(path, hints)
    if plot:
        from axle_core.recording.plot import plot_recording  # loads matplotlib

        plot_recording(recording, plot)
    return recording
