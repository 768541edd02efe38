"""Delimited text, as loggers, spreadsheets and people write it."""

import re

import numpy as np
import pytest

from axle_core.errors import InputError
from axle_core.readers import text as text_reader
from axle_core.recording import Hints, read_recording

LEFT_G = np.round(np.sin(np.arange(40)), 3)
ROWS = [f"{i / 2000:.4f},72,{g},{g * 9.80665:.8f}" for i, g in enumerate(LEFT_G)]
HEADER = "time_s,speed_kmh,left [g],right (m/s2)"
CLEAN = "\n".join([HEADER, *ROWS]) + "\n"
BARE = "\n".join(row.split(",", 2)[2].split(",")[0] for row in ROWS) + "\n"
PAIRS = "".join(f"{g},{g}\n" for g in LEFT_G)


def read(tmp_path, text, suffix=".csv", **hints):
    path = tmp_path / f"run{suffix}"
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return read_recording(path, Hints(**hints))


def stamped(prefix):
    return CLEAN.replace("time_s", "when").replace("\n0.", f"\n{prefix}.")


UNTIDY = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "spaces and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "quoted decimal commas": "\n".join(
        ",".join(f'"{cell.replace(".", ",")}"' for cell in row.split(","))
        for row in CLEAN.split("\n")[:-1]
    ),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "Windows' code page": ("Prüfstand\n" + CLEAN.replace("s2", "s²")).encode("cp1252"),
    "title rows": "Bogie 3, axle 1\nSerial,1234\n\n" + CLEAN,
    "a header block of numbers": "Gain,1,10,10\nOffset,0,0,0\nRange,9,16,16\n" + CLEAN,
    "names as a comment": "# " + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "padding": CLEAN.replace(",", " ,  "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "other spellings": CLEAN.replace(HEADER, "Time (S),Speed [km/h],left_G,right [m/s²]"),
    "units in words": CLEAN.replace(HEADER, "seconds,speed / km/h,left in g,right m/s^2"),
    "a quoted title of two lines": '"Bogie 3\naxle 1"\n' + CLEAN,
    "another word for time": CLEAN.replace("time_s", "Zeit [s]"),
    "milliseconds": "\n".join(
        [HEADER.replace("_s", "_ms", 1), *(f"{i / 2}{row[6:]}" for i, row in enumerate(ROWS))]
    ),
    "ISO timestamps": stamped("2026-05-04T10:20:30"),
    "day-first timestamps": stamped("04.05.2026 10:20:30"),
    "timestamps with a month's name": stamped("May 4 2026 10:20:30"),
    "times of day": stamped("10:20:30"),
    "a row of units": CLEAN.replace(HEADER, "time,speed,left,right\ns,km/h,g,m/s^2"),
    "a row of some units": CLEAN.replace(HEADER, HEADER + "\ns,-,-,-"),
    "units and remarks": CLEAN.replace(
        HEADER, "t,v,left,right\n[s],[km/h],[g],[m/s2]\n,Avg,Smp,Smp"
    ),
    "units above many remarks": CLEAN.replace(
        HEADER, "t,v,left,right\ns,km/h,g,m/s2" + "\nNo filter,No filter,No filter,No filter" * 5
    ),
    "other times and speeds first": "".join(
        f"{'lag_ms,speed_limit_kmh,velocity [m/s]' if line == HEADER else '3,160,0.1'},{line}\n"
        for line in CLEAN.splitlines()
    ),
    "a remark after a row": CLEAN.replace(ROWS[9], ROWS[9] + ",bridge"),
    "full-width digits": CLEAN.replace("0.0000,", "\uff10\uff0e\uff10,"),
    "typographic minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "a comment among the rows": CLEAN.replace(ROWS[9], "# marker 3\n" + ROWS[9]),
    "a repeated header": CLEAN.replace(ROWS[9], f"{HEADER}\n{ROWS[9]}"),
    "totals and a footer": CLEAN + "Total,2880,1.2,11.8\n\nEnd of file\n",
    "a column of words": CLEAN.replace("\n", ",checked\n"),
    "a tag before each row": "".join(f"ACC,{line}\n" for line in CLEAN.splitlines()),
}


@pytest.mark.parametrize("block", [1 << 20, 100])
@pytest.mark.parametrize("form", UNTIDY)
def test_untidy_files_read_like_the_clean_one(form, block, tmp_path, monkeypatch):
    monkeypatch.setattr(text_reader, "BLOCK_CHARACTERS", block)
    recording = read(tmp_path, UNTIDY[form])
    assert (recording.rate_hz, recording.speed_kmh) == (2000, 72)
    assert list(recording.channels) == ["left", "right"]
    np.testing.assert_allclose(list(recording.channels.values()), [LEFT_G, LEFT_G], atol=1e-8)
    assert not recording.surveys["left"].defects


@pytest.mark.parametrize(
    "text",
    [
        "Sample rate: 2000 Hz\nUnit: g\nSpeed: 20 m/s\nWheel radius: 460 mm\nz\n" + BARE,
        "# fs=2 kHz, unit=g, speed=72 km/h, radius=0.46 m\n" + BARE,
        "Baud rate: 9600\nMax speed: 300 km/h\nSampling Frequency (Hz): 2000\nSpeed [km/h]: 72\n"
        "Radius: 0.46 m\nz [g]\n" + BARE.replace(".", ","),
        "Interval,0.5,ms\nSpeed,72,km/h\nradius_m,0.46\ny,z\ng,g\n" + PAIRS,
        "speed_kmh,72\nradius_m,0.46\nChannel,y,z\nUnit,g,g\nRate,2000,2000\n"
        + "".join(f",{line}\n" for line in PAIRS.split()),
    ],
)
def test_a_loggers_header_gives_rate_unit_speed_and_radius(text, tmp_path):
    recording = read(tmp_path, text, ".txt")
    assert (recording.rate_hz, recording.speed_kmh, recording.wheel_radius_m) == (2000, 72, 0.46)
    for values in recording.channels.values():
        np.testing.assert_allclose(values, LEFT_G)


@pytest.mark.parametrize(
    "text",
    [
        'time_s,z_mg\n0.001,"1,234.5"\n0.002,-987\n0.003,"2,000"\n',
        "time_s;z_mg\n0,001;1.234,5\n0,002;-987\n0,003;2.000\n",
        "time_s;z_mg\n0,001;1\N{NO-BREAK SPACE}234,5\n0,002;-987\n0,003;2 000\n",
    ],
)
def test_thousands_marks(text, tmp_path):
    assert read(tmp_path, text).channels["z"].tolist() == pytest.approx([1.2345, -0.987, 2])


@pytest.mark.parametrize(
    ("text", "hints", "message"),
    [
        (CLEAN.replace("time_s", "time"), {}, "--rate"),
        (CLEAN.replace(HEADER, "time_s,speed,left,right"), {}, "--unit"),
        (BARE, {}, "--rate HZ and --unit"),
        ("Rate: 12.800 Hz\nz_g\n" + BARE, {}, "--rate"),
        ("Rate: 100 Hz\nRate: 2000 Hz\nz_g\n" + BARE, {}, "--rate"),
        ("dt: 0.5\nz_g\n" + BARE, {}, "--rate"),
        ("y_g,z_g\nm/s2,m/s2\n" + PAIRS, {"rate_hz": 2000}, "--unit"),
        (CLEAN, {"rate_hz": 1000}, "gives 2000 Hz, not 1000"),
        ("Rate: 1000 Hz\n" + CLEAN, {}, "2000 Hz, and its header 1000"),
        ("GPS, rate: 250 Hz\nz_g\n" + BARE, {}, "--rate"),
        ("y_mg;z_mg\n704;1.304\n-12;98\n", {"rate_hz": 2000}, "point in 1.304"),
        ("t [ms],a_g,t [ms],b_g\n0,1,0,1\n1,2,2,3\n2,1,4,2\n", {}, "'b' at 500 Hz"),
        (CLEAN, {"unit": "g"}, "not in g"),
        (CLEAN, {"unit": "volts"}, "not known"),
        (CLEAN, {"channel": "middle"}, "Choose among"),
        (CLEAN.replace("right (m/s2)", "left [g]"), {}, "same name"),
        (CLEAN.replace("time_s", "Frequency [Hz]"), {}, "spectrum"),
        ("f [Hz],z [g]\n" + PAIRS, {"rate_hz": 2000}, "spectrum"),
        (CLEAN.replace(".", ","), {}, "4 column names above rows of 7"),
        (CLEAN.replace(",", " ").replace("left", "left wheel"), {}, "5 words above rows of 4"),
        ("time_s,steps\n0,1\n1,2\n2,1\n", {}, "1 Hz: it is a log"),
        ("".join(f"{i},{i % 3}.5\n" for i in range(30)), {"rate_hz": 2e3, "unit": "g"}, "rises"),
        ('y_mg,z_mg\n1,"1,234"\n2,987\n', {"rate_hz": 2000}, "decimals or thousands"),
        ("time_s;z_g\n0.001;0,5\n0.002;0,25\n", {}, "points and decimal commas"),
        ("3,52\n-1,25\n", {"rate_hz": 2000, "unit": "g"}, "Add a header"),
        (re.sub(r"-([\d.]+)", r"(\1)", CLEAN), {}, r"cells like '\(0.757\)'"),
        (CLEAN.replace(",72", " s,72"), {}, "cells like '0.0000 s'"),
        ("z [mV]\n1\n3\n2\n", {"rate_hz": 2000, "unit": "g"}, "no acceleration"),
        ("time_s,z_g\n1,1\n1,2\n1,3\n", {}, "does not advance"),
        (HEADER, {}, "no rows of numbers"),
        ("", {}, "empty"),
        ("1," * 40_000, {}, "one sample to a line"),
        (CLEAN.encode("utf-16"), {}, "UTF-8"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_files_are_refused_with_the_cause(text, hints, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text, **hints)


@pytest.mark.parametrize("row", [0, 1, 9])
@pytest.mark.parametrize(
    "damage",
    ["{},72,,1", "{},72,ERR,1", "{},72,9.9e37,1", "{},72", "{},72,1,1,5", '{},7"2,"1,1,5,6,7'],
)
def test_a_damaged_row_is_a_missing_value_and_moves_no_other(row, damage, tmp_path):
    text = CLEAN.replace(ROWS[row], damage.format(row / 2000))
    expected = np.where(np.arange(40) == row, np.nan, LEFT_G)
    np.testing.assert_allclose(read(tmp_path, text).channels["left"], expected)


@pytest.mark.parametrize(
    ("between", "lengths"),
    [
        ("z_g\n", [40, 40]),
        ('""\n""\n', [40, 40]),
        ("\n" * 9, [40, 40]),
        ("-9999\n", [40, 40]),
        ("\n\n", [80]),
    ],
)
def test_without_a_time_what_may_stand_for_lost_samples_ends_a_stretch(between, lengths, tmp_path):
    recording = read(tmp_path, "z_g\n" + BARE + between + BARE, rate_hz=2000)
    assert [stretch.stop - stretch.start for stretch in recording.stretches("z")] == lengths


def test_a_letter_among_letters_is_no_unit_and_what_is_not_read_is_listed(tmp_path):
    rows = "".join(f"{g},{g},{g}\n" for g in LEFT_G)
    recording = read(tmp_path, "axle_G,axle_S,mag_x [G]\n" + rows, rate_hz=2000, unit="mg")
    assert list(recording.channels) == ["axle_G", "axle_S"]
    np.testing.assert_allclose(recording.channels["axle_G"], LEFT_G / 1000)
    assert read(tmp_path, "left [g],right\n" + PAIRS, rate_hz=2000).unread == ["right"]


def test_the_time_of_day_runs_on_through_midnight(tmp_path):
    stamps = [f"31/12/2026 23:59:59.{990 + i}" for i in range(10)]
    stamps += [f"01/01/2027 00:00:00.{i:03}" for i in range(30)]
    recording = read(tmp_path, "Date,z_g\n" + "".join(map("{},{}\n".format, stamps, LEFT_G)))
    assert (recording.rate_hz, recording.stretches("z")) == (1000, [slice(0, 40)])


@pytest.mark.parametrize("name", ["right", "RIGHT (m/s2)"])
def test_a_channel_is_named_with_or_without_its_unit(name, tmp_path):
    assert list(read(tmp_path, CLEAN, channel=name).channels) == ["right"]


@pytest.mark.parametrize("header", ["0,1", "time,1"])
def test_numbered_columns_are_a_header_and_not_a_sample(header, tmp_path):
    recording = read(tmp_path, f"{header}\n0.5,0.2\n0.6,0.1\n", rate_hz=2000, unit="g")
    assert recording.channels["1"].tolist() == [0.2, 0.1]


def test_a_scale_turns_volts_into_g(tmp_path):
    recording = read(tmp_path, "z [V]\n" + BARE, rate_hz=2000, unit="10 g")
    np.testing.assert_allclose(recording.channels["z"], 10 * LEFT_G)


def labview(starts, dimension="Time"):
    """Segments of 20 samples, which last 0.01 s."""
    segment = (
        "\t\nChannels\t2\t\t\nSamples\t20\t20\t\nDate\t2026/05/04\t2026/05/04\t\n"
        "Time\t10:20:30,{0:02}\t10:20:30,{0:02}\t\nY_Unit_Label\tg\tVolts\t\n"
        "X_Dimension\t{1}\t{1}\t\nX0\t0,0E+0\t0,0E+0\t\nDelta_X\t0,000500\t0,000500\t\n"
        "***End_of_Header***\t\t\t\nX_Value\tbox\tsupply\tComment\n"
    )
    rows = [f"\t{g}\t5\n".replace(".", ",") for g in LEFT_G]
    return "LabVIEW Measurement\t\nSeparator\tTab\n***End_of_Header***\t\n" + "".join(
        segment.format(start, dimension) + "".join(rows[i % 2 * 20 :][:20])
        for i, start in enumerate(starts)
    )


@pytest.mark.parametrize("block", [1 << 20, 100])
def test_labview_segments_join_only_where_one_starts_as_the_last_ends(block, tmp_path, monkeypatch):
    monkeypatch.setattr(text_reader, "BLOCK_CHARACTERS", block)
    recording = read(tmp_path, labview([0, 1, 5, 6]), ".lvm")
    assert (recording.rate_hz, list(recording.channels)) == (2000, ["box"])
    first, second = recording.stretches("box")
    np.testing.assert_allclose(
        [recording.channels["box"][s] for s in (first, second)], [LEFT_G] * 2
    )


def test_labviews_six_decimals_are_no_rate_where_they_leave_doubt(tmp_path):
    text = labview([0]).replace("0,000500", "0,000020")
    with pytest.raises(InputError, match="--rate"):
        read(tmp_path, text, ".txt")
    assert read(tmp_path, text, ".txt", rate_hz=51_200).rate_hz == 51_200


def test_a_labview_spectrum_is_refused(tmp_path):
    with pytest.raises(InputError, match="spectrum"):
        read(tmp_path, labview([0], "Frequency"), ".lvm")
