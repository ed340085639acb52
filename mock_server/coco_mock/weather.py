"""Invented weather that is the same on every run, and its renderings."""

import io
import math
import wave
import zlib
from datetime import date, timedelta
from typing import Any

FIRST_DAY = date(2026, 12, 2)
USUAL_HIGH = {"Oslo": 3, "Osaka": 13, "Ottawa": -2, "Lisbon": 16, "London": 9, "Nairobi": 25, "São Paulo": 28}
CITIES = list(USUAL_HIGH)
SKIES = ["sunny", "partly cloudy", "overcast", "showers", "fog"]
ALERTS = [
    {"region": "coast", "severity": "warning", "headline": "Gale force winds from midnight"},
    {"region": "mountains", "severity": "watch", "headline": "Heavy snow above 900 m"},
    {"region": "inland", "severity": "advisory", "headline": "Icy roads in the morning"},
]


def _pick(limit: int, *seed: object) -> int:
    return zlib.crc32(repr(seed).encode()) % limit


def forecast(city: str, days: int, units: str = "celsius") -> list[dict[str, Any]]:
    def degrees(celsius: float) -> float:
        return round(celsius * 1.8 + 32 if units == "fahrenheit" else celsius, 1)

    rows = []
    for day in range(days):
        high = USUAL_HIGH.get(city, 12) + 1 + 4 * math.sin(day * 0.9)
        rows.append(
            {
                "date": (FIRST_DAY + timedelta(day)).isoformat(),
                "high": degrees(high),
                "low": degrees(high - 4 - _pick(30, city, day, "low") / 10),
                "sky": SKIES[_pick(len(SKIES), city, day)],
            }
        )
    return rows


def station(number: int) -> dict[str, Any]:
    return {
        "id": f"ST-{number:05}",
        "city": CITIES[number % len(CITIES)],
        "elevation": number * 37 % 900,
        "online": number % 11 != 10,
    }


def report(city: str) -> str:
    rows = "".join("| {date} | {high} | {low} | {sky} |\n".format(**day) for day in forecast(city, 3))
    return (
        f"# Weather in {city}\n\nThe next **three days**, in °C.\n\n"
        f"| Date | High | Low | Sky |\n|---|---|---|---|\n{rows}\n"
        "- Call `forecast` for up to ten days.\n- See [the method](https://weather.example/method).\n"
    )


def chart(city: str) -> bytes:
    """A PNG with one bar a day, from the low to the high, coloured by temperature."""
    from PIL import Image, ImageDraw  # Most runs draw nothing.

    days = forecast(city, 10)
    coldest, warmest = min(day["low"] for day in days), max(day["high"] for day in days)
    image = Image.new("RGB", (320, 160), "#14213d")
    draw = ImageDraw.Draw(image)
    for y in range(16, 160, 32):
        draw.line((0, y, 320, y), "#26385f")
    for index, day in enumerate(days):
        top, bottom = (
            round(144 - 128 * (day[end] - coldest) / (warmest - coldest)) for end in ("high", "low")
        )
        for y in range(top, bottom + 1):
            hue = 20 + (y - 16) * 190 // 128
            draw.line((10 + 31 * index, y, 31 + 31 * index, y), f"hsl({hue}, 85%, 60%)")
    buffer = io.BytesIO()
    image.save(buffer, "PNG")
    return buffer.getvalue()


def siren() -> bytes:
    """A quarter of a second of a rising tone, as WAV."""
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as sound:
        sound.setparams((1, 1, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(128 + round(60 * math.sin(n * (0.3 + n / 16000))) for n in range(2000)))
    return buffer.getvalue()
