"""What the plots share. They leave matplotlib's global style alone."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from matplotlib import font_manager, rcParams

from boxscore.text import printable

CJK_FONTS = (
    "Noto Sans CJK SC", "Noto Sans CJK JP", "Noto Sans SC", "Source Han Sans SC", "Microsoft YaHei",
    "PingFang SC", "Hiragino Sans GB", "SimHei", "WenQuanYi Zen Hei", "WenQuanYi Micro Hei",
    "Arial Unicode MS", "Droid Sans Fallback",
)  # fmt: skip
LONGEST_NAME = 32
FAINT = "#d5d9de"


def axes(ax: Any, width: float = 6.0, height: float = 4.2) -> Any:
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=(width, height), layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_axisbelow(True)
    return ax


@cache
def _cjk_font() -> list[str]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return [name for name in CJK_FONTS if name in installed][:1]


def as_text() -> dict[str, Any]:
    """The properties that keep a user's text from being read as mathematics, and give it glyphs."""
    return {
        "parse_math": False,
        "usetex": False,
        "fontfamily": [*rcParams["font.family"], *_cjk_font()],
    }


def short(name: str) -> str:
    name = printable(name)
    return name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 1]}…"


def set_title(ax: Any, text: str) -> None:
    ax.set_title(text, fontsize="medium", **as_text())


def add_legend(ax: Any, handles: Sequence[Any], labels: Sequence[str], **options: Any) -> None:
    # The texts are set afterwards, since a legend leaves out labels that start with an underscore.
    legend = ax.legend(handles, [" "] * len(handles), fontsize="small", framealpha=0.85, **options)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **as_text())


def unit_square(ax: Any, x: str, y: str) -> None:
    ax.set(xlim=(0, 1), ylim=(0, 1), xlabel=x, ylabel=y, aspect="equal")
    ax.grid(color=FAINT, linewidth=0.5)
