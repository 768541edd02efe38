"""The node's screening and verdict, against those of `diagnose`."""

import ctypes

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import butter, lfilter

from axle_core.bundle import Bundle
from axle_core.model import SHIPPED
from axle_core.screening import Doubt, screen
from axle_core.verdict import Loss, WindowScores, judge
from axle_export.export import export
from axle_export.tflite.reader import read_tflite
from axle_firmware.headers import HISTORY, write_headers
from axle_firmware.sources import HERE
from axle_host.field import REASONS
from support.nodes import NATIVE
from support.tools import STRICT, run

LOST = -1


class Finding(ctypes.Structure):
    _fields_ = [(name, ctypes.c_uint32) for name in ("verdict", "why")] + [
        (name, ctypes.c_float) for name in ("probability", "size_mm", "since_s", "judged_s")
    ]


@pytest.fixture(scope="module", params=SHIPPED)
def node(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("logic")
    export(SHIPPED[request.param], folder / "bundle", "generic")
    write_headers(bundle := Bundle.open(folder / "bundle"), NATIVE, folder)
    sources = [HERE / f"node/watch/{name}.c" for name in ("verdict", "screening")]
    includes = [f"-I{folder}", f"-I{bundle.folder}"]
    run("cc", "-O1", "-shared", "-fPIC", *STRICT, *includes, *sources, "-lm", "-o", folder / "a.so")
    library = ctypes.CDLL(folder / "a.so")
    library.judge.restype = Finding
    return library, bundle, read_tflite(bundle.folder / "model.tflite").outputs


DOUBTS = st.sampled_from([LOST, *Doubt, *[Doubt.NONE] * 9])
STRETCHES = st.tuples(st.integers(1, 6) | st.integers(1, 80), st.floats(-7, 7), DOUBTS)


@settings(max_examples=600)
@given(st.lists(STRETCHES, min_size=1, max_size=6), st.integers(0, 99))
def test_the_verdict_is_that_of_diagnose(node, stretches, seed):
    (library, bundle, (logit, size)), rng = node, np.random.default_rng(seed)
    card, (counts, levels, kinds) = bundle.card.model, zip(*stretches, strict=True)
    doubts = np.repeat(kinds, counts)
    evidence = rng.normal(np.repeat(levels, counts), 1)[:, None] * [-0.5, 0.5]
    outputs = np.c_[logit.int8.quantize(evidence), rng.integers(-128, 128, len(doubts), np.int8)]
    history = (ctypes.c_int32 * (HISTORY + 1))()
    for doubt, output in zip(doubts.tolist(), outputs, strict=True):
        if doubt == LOST:
            library.history_add_lost(history)
        else:
            library.history_add(history, output.tobytes(), doubt)
    found, scored = library.judge(history), np.flatnonzero(doubts != LOST)
    if not len(scored):
        assert found.verdict == 0
        return

    window_s = card.signal.window_s
    loss = Loss(np.mean(doubts == LOST), (len(doubts) - 1 - scored[-1]) * window_s, "lost")
    logits, sizes = (
        logit.int8.dequantize(outputs[scored, :2]),
        size.int8.dequantize(outputs[scored, 2]),
    )
    scores = WindowScores(
        scored * window_s, logits, sizes * card.sizing.unit_mm, doubts[scored], loss
    )
    expected = judge(card, scores)
    assert ["unknown", "healthy", card.task][found.verdict] == expected.verdict
    if expected.reason:
        key_word = {17: "unsound", 18: "mixed", 19: "too briefly"}.get(found.why)
        assert (key_word or REASONS[found.why]) in expected.reason
    else:
        assert found.probability == pytest.approx(expected.probability, abs=1e-6)
        assert found.size_mm == pytest.approx(expected.size_mm, abs=1e-3)
    if expected.onset_s is not None:
        assert len(doubts) * window_s - found.since_s == pytest.approx(expected.onset_s, abs=1e-3)


def test_screening_is_that_of_diagnose(node):
    library, bundle, _ = node
    card, signal, rng = bundle.card.model, bundle.signal, np.random.default_rng(0)
    real = signal.windows(bundle.frames())
    noise, seconds = rng.normal(0, 30, real.shape), np.arange(signal.window) / signal.rate_hz
    tones = np.sin(2 * np.pi * rng.choice([50, 120, 173], (len(real), 1, 1)) * seconds)
    kinds = [real, real / 100, real * 30, noise, lfilter(*butter(4, 0.3), noise)]
    kinds += [lfilter(*butter(order, 0.1), 3 * noise) for order in (1, 2)]
    kinds += [noise + tones * np.geomspace(10, 3000, len(real))[:, None, None], real / 8 + noise]
    frames = np.vstack([signal.refilled(bundle.frames(), windows * 1.0) for windows in kinds])
    speeds = rng.choice([np.nan] * 9 + [0, 8, 100, 900], len(frames))
    work = (ctypes.c_float * (2 * signal.window))()
    found = [
        library.screen(work, frame.tobytes(), ctypes.c_float(np.nan_to_num(speed, nan=-1)))
        for frame, speed in zip(frames, speeds, strict=True)
    ]
    assert found == screen(card, frames, speeds).tolist() and len(set(found)) >= 7
