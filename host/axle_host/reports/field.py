"""Reports on a node that watches a wheel."""

from typing import Any

from axle_host.reports import Report, printable


def reading_line(reading: dict[str, Any]) -> Report:
    if not reading["connected"]:
        return Report(f"{reading['time']}  NO LINE; {reading['reason']}", [], reading)
    words = [f"{printable(reading['wheel'] or 'wheel')}: {_verdict(reading)}"]
    words += [f"ALARM: {_alarm(reading)}"] * bool(reading["alarm"])
    words += [f"sensor {reading['sensor']}"] * (reading["sensor"] != "sound")
    words += ["its flash has FAILED"] * (reading["storage"] == "failed")
    words += ["its flash is of newer firmware: nothing is saved"] * (reading["storage"] == "newer")
    words.append("{windows:,} windows, {lost_windows:,} lost".format(**reading))
    if reading["reset"].startswith(("a fault", "watchdog")):
        words.append("reset {uptime_s:,} s ago by {reset}".format(**reading))
    return Report(f"{reading['time']}  {'; '.join(words)}", [], reading)


def settings_report(title: str, reading: dict[str, Any]) -> Report:
    radius = reading["wheel_radius_m"]
    rows = [
        ("wheel", printable(reading["wheel"] or "not named")),
        ("radius", f"{radius:g} m" if radius else "not given"),
        ("limits", "plan a repair from {:g} mm, remove from {:g} mm".format(*reading["limits_mm"])),
        ("verdict", _verdict(reading)),
        ("alarm", _alarm(reading)),
    ]
    return Report(title, rows, reading)


def _verdict(reading: dict[str, Any]) -> str:
    verdict = reading["verdict"].upper()
    if reading["probability"] is None:
        return f"{verdict} ({reading['reason']})"
    size = f", {reading['size_mm']:.1f} mm" if reading["since_s"] and reading["size_mm"] else ""
    return f"{verdict} ({reading['probability']:.1%} for a fault{size})"


def _alarm(reading: dict[str, Any]) -> str:
    if (alarm := reading["alarm"]) is None:
        return "none"
    return str(alarm["action"]) + (
        f", up to {alarm['bound_mm']:.1f} mm" if alarm["bound_mm"] else ""
    )
