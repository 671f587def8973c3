"""A price over time, as a picture. Floats here are only pixels."""

import io
from collections.abc import Sequence
from datetime import UTC, datetime
from decimal import Decimal

from PIL import Image, ImageDraw, ImageFont

FINE = 2  # drawn this much larger and then reduced, since pillow does not smooth lines
WIDTH, HEIGHT, LEFT, TOP, BOTTOM, ROWS = 1200, 675, 48, 170, 600, 4
PAPER, GRID, INK, FAINT, UP, DOWN = "#11161f", "#252d3b", "#f2f5fa", "#93a0b4", "#2fd08c", "#ff6673"


def draw(points: Sequence[tuple[int, Decimal]], title: str, price: str, change: str) -> bytes:
    """`points` are seconds and prices, in order, at two different times at least."""
    prices, (start, first), (end, last) = [each for _, each in points], points[0], points[-1]
    margin = (max(prices) - min(prices)) / 12 or last / 100
    low, high, colour = max(min(prices) - margin, Decimal(0)), max(prices) + margin, UP if last >= first else DOWN
    places = max(0, 1 - ((high - low) / ROWS).adjusted())
    labels = [f"{high - (high - low) * row / ROWS:,.{places}f}" for row in range(ROWS + 1)]
    right = WIDTH - LEFT - 14 * min(len(labels[0]), 24)
    image = Image.new("RGB", (WIDTH * FINE, HEIGHT * FINE), PAPER)
    pen = ImageDraw.Draw(image)

    def write(x: float, y: float, text: str, size: int = 22, ink: str = FAINT, anchor: str = "lm") -> None:
        pen.text((x * FINE, y * FINE), text, ink, ImageFont.load_default(size * FINE), anchor)

    across, down = (right - LEFT) / (end - start), (BOTTOM - TOP) / (high - low)
    line = [((LEFT + (at - start) * across) * FINE, float(TOP + (high - each) * down) * FINE) for at, each in points]
    under, fade = Image.new("L", image.size), Image.linear_gradient("L").point(lambda level: (255 - level) // 3)
    under.paste(fade.resize((WIDTH * FINE, (BOTTOM - TOP) * FINE)), (0, TOP * FINE))
    ImageDraw.Draw(under).polygon([*line, (line[-1][0], image.height), image.size, (image.width, 0), (0, 0)], 0)
    under.paste(0, (0, 0, LEFT * FINE, image.height))
    for row, label in enumerate(labels):
        y = TOP + (BOTTOM - TOP) * row / ROWS
        pen.line((LEFT * FINE, y * FINE, right * FINE, y * FINE), GRID, FINE)
        write(right + 16, y, label)
    form = "%H:%M" if end - start < 2 * 86_400 else "%d %b" if end - start < 200 * 86_400 else "%b %Y"
    columns = 7 if round((end - start) / 86_400) == 7 else 6
    for column, anchor in enumerate("l" + "m" * (columns - 1) + "r"):
        when = datetime.fromtimestamp(start + (end - start) * column / columns, UTC)
        write(LEFT + (right - LEFT) * column / columns, BOTTOM + 34, f"{when:{form}}", anchor=f"{anchor}m")
    image.paste(colour, mask=under)
    pen.line(line, colour, 3 * FINE, "curve")
    pen.circle(line[-1], 6 * FINE, colour)
    write(LEFT, 50, title, 26)
    write(WIDTH - LEFT, 50, "UTC", anchor="rm")
    write(LEFT, 108, price, 54, INK)
    write(WIDTH - LEFT, 108, change, 40, colour, "rm")
    image.reduce(FINE).save(picture := io.BytesIO(), "PNG")
    return picture.getvalue()
