"""Prints the totals of report.json, without what a longer run would not repeat: the map copies and the first load."""

import json
from pathlib import Path

report = json.loads(Path("report.json").read_text())
loops, modelled = report["loops"], report["modelled_seconds"]
launches = sum(loop["launches"] for loop in loops)
megabytes = sum(loop["bytes_in"] + loop["bytes_out"] for loop in loops) / 1e6
milliseconds = 1e3 * (modelled["total"] - modelled["copies"] - modelled["first_load"])
print(f"launches: {launches}; traffic: {megabytes:.0f} MB; modelled time: {milliseconds:.1f} ms")
