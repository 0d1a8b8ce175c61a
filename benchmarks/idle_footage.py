"""Pictures in which nothing happens: blank screens, test patterns, title cards and scenery."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFont

WIDTH, HEIGHT = 640, 360

_TITLES = ("Chapter 2", "THE END", "Thanks for watching", "Summer 2019", "Episode 14: The Return")
_NAMING = ("{}", "{} for beginners", "Lesson 3: {}", "Next up: {}", "Top 10 {} moments")
_BARS = ("white", "yellow", "cyan", "lime", "magenta", "red", "blue", "black")


def blanks(seed: int) -> Iterator[np.ndarray]:
    random = np.random.default_rng(seed)
    for colour in [(0, 0, 0), (16, 16, 16), (255, 255, 255), *random.integers(256, size=(9, 3))]:
        yield np.full((HEIGHT, WIDTH, 3), colour, np.uint8)
    for brightest in (12, 40, 256):
        yield random.integers(brightest, size=(HEIGHT, WIDTH, 1), dtype=np.uint8).repeat(3, axis=2)
    for ends in random.integers(256, size=(4, 2, 3)):
        yield np.linspace(*ends, HEIGHT, dtype=np.uint8)[:, np.newaxis].repeat(WIDTH, axis=1)
    bars = np.hstack([np.asarray(Image.new("RGB", (WIDTH // 8, HEIGHT), each)) for each in _BARS])
    yield bars


def plain_cards(seed: int) -> Iterator[np.ndarray]:
    random = np.random.default_rng(seed)
    return (_card(title, random) for title in _TITLES for _ in range(4))


def naming_cards(actions: Sequence[str], seed: int) -> Iterator[np.ndarray]:
    """One for each action, with its name on it. The models read, so these are the hard ones."""
    random = np.random.default_rng(seed)
    return (_card(random.choice(_NAMING).format(each).title(), random) for each in actions)


def scenes(folder: Path) -> Iterator[np.ndarray]:
    """Photographs with nobody in them."""
    for file in sorted(folder.glob("*.jpg")):
        yield np.asarray(Image.open(file).convert("RGB").resize((WIDTH, HEIGHT)))


def as_videos(pictures: Iterable[np.ndarray], folder: Path) -> list[Path]:
    """Of one frame each. Unlike arrays, files are stored, so they are watched only once."""
    folder.mkdir(parents=True)
    files = []
    for number, picture in enumerate(pictures):
        files.append(folder / f"{number}.mp4")
        with av.open(files[-1], "w") as container:
            stream = container.add_stream("libx264", 25, width=WIDTH, height=HEIGHT)
            container.mux([*stream.encode(av.VideoFrame.from_ndarray(picture)), *stream.encode()])
    return files


def _card(text: str, random: np.random.Generator) -> np.ndarray:
    ground = (0, 0, 0) if random.random() < 0.3 else tuple(random.integers(256, size=3).tolist())
    card, size = Image.new("RGB", (WIDTH, HEIGHT), ground), int(random.integers(28, 72))
    ImageDraw.Draw(card).multiline_text(
        (WIDTH / 2, HEIGHT * random.uniform(0.35, 0.65)),
        textwrap.fill(text, int(1.7 * WIDTH / size)),
        "black" if sum(ground) > 420 else "white",
        ImageFont.load_default(size),
        "mm",
        align="center",
    )
    return np.asarray(card)
