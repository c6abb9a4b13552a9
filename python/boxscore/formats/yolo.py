"""Finds the labels, images and class names of a YOLO data set."""

import os
from pathlib import Path
from typing import Any

from boxscore.annotations import Annotations
from boxscore.catalog import IMAGE_SUFFIXES, Classes, Images, as_classes, stem
from boxscore.errors import InputError, located
from boxscore.formats.files import (
    NAME_FILES,
    SETTINGS_FILES,
    SPLITS,
    file_stems,
    in_folder,
    label_names,
    list_folder,
    read_lines,
    read_text,
)
from boxscore.formats.options import ReadOptions
from boxscore.formats.text import read_per_image
from boxscore.output import PathLike


def read_settings(path: PathLike) -> dict[str, Any]:
    import yaml

    try:
        # Every value stays text, so that a class named `no` or `007` keeps its name.
        # The C loader would overflow the stack on deep nesting.
        settings = yaml.load(read_text(path), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(settings, dict):
        raise InputError(f"{path}: expected a mapping with names")
    return {key.lower(): value for key, value in settings.items()}


def read_names(names: Any) -> Classes:
    """From a list, a mapping, a file with a name on each line, or a data.yaml."""
    if not isinstance(names, (str, os.PathLike)):
        return as_classes(names)
    if Path(names).suffix.lower() not in (".yaml", ".yml"):
        return as_classes(read_lines(names))
    return _names_in(read_settings(names), names)


def _names_in(settings: dict[str, Any], path: Any) -> Classes:
    names = settings.get("names")
    if isinstance(names, dict) and all(key.isdecimal() for key in names):
        names = {int(key): name for key, name in names.items()}
    elif not isinstance(names, list):
        raise InputError(f"{path}: names: expected a list, or a mapping of numbers to names")
    if not all(isinstance(n, str) for n in (names.values() if isinstance(names, dict) else names)):
        raise InputError(f"{path}: names: expected text")
    return as_classes(names)


def _swap_folder(path: Path, old: str, new: str) -> Path:
    parts = list(path.absolute().parts)
    if old not in parts:
        return path
    parts[len(parts) - 1 - parts[::-1].index(old)] = new
    return Path(*parts)


def _choose_split(found: dict[str, Any], split: Any, where: Any) -> Any:
    """`found` has the splits that exist."""
    wanted = [split] if split is not None else list(found) if len(found) == 1 else SPLITS[:3]
    for name in wanted:
        if name in found:
            return found[name]
    there = ", ".join(found) or "none"
    raise InputError(
        f"{where}: there is no split {wanted[0]!r} with labels (there are: {there}); choose one "
        "with split= (--split), or give the folder of labels"
    )


def read_data_set(path: str, options: ReadOptions) -> Annotations:
    """From a data.yaml."""
    settings, here = read_settings(path), Path(path).parent
    bases = [here / settings["path"], here] if isinstance(settings.get("path"), str) else [here]

    def resolve(entry: str) -> Path | None:
        # Roboflow writes paths that climb out of the folder by mistake.
        places = [base / name for name in (entry, entry.removeprefix("../")) for base in bases]
        present = (p for p in places if p.is_file() or _swap_folder(p, "images", "labels").is_dir())
        return next(present, None)

    found = {}
    for name in SPLITS:
        entries = settings.get(name) or []
        entries = [entries] if isinstance(entries, str) else entries
        places = [resolve(entry) if isinstance(entry, str) else None for entry in entries]
        if places and None not in places:
            found[name] = places
    labels: list[str] = []
    images: list[str] = []
    for place in _choose_split(found, options.split, path):
        if place.is_file():
            listed = [place.parent / line for line in read_lines(place)]
            beside = (_swap_folder(p, "images", "labels").with_suffix(".txt") for p in listed)
            labels += [str(label) for label in beside if label.is_file()]
            images += map(str, listed)
        else:
            folder = str(_swap_folder(place, "images", "labels"))
            labels += in_folder(folder, label_names(list_folder(folder)))
            images += list_images(place)
    options = options._replace(format="yolo")
    classes = _names_in(settings, path)
    return read_per_image(
        labels, options, path, _images(labels, images), classes, "kpt_shape" in settings
    )


def label_folder(folder: str, split: Any) -> str | None:
    """The folder with the label files, below one that has none itself."""
    here = Path(folder)
    found = {
        name: str(place)
        for name in SPLITS
        for place in (here / name, here / name / "labels", here / "labels" / name)
        if place.is_dir() and label_names(list_folder(str(place)))
    }
    if found:
        return str(_choose_split(found, split, folder))
    places = [here / "labels", *sorted(here.glob("obj_*_data"))]
    return next((str(place) for place in places if place.is_dir()), None)


def list_images(folder: Path, listing: dict[str, list[str]] | None = None) -> list[str]:
    if listing is None:
        listing = list_folder(str(folder)) if folder.is_dir() else {}
    names = [name for suffix in IMAGE_SUFFIXES & listing.keys() for name in listing[suffix]]
    return in_folder(str(folder), sorted(names))


def _images(labels: list[str], paths: list[str]) -> Images | None:
    if not paths:
        return None
    files = dict.fromkeys(file_stems(labels), "") | {stem(path): path for path in paths}
    names = [path[path.rfind(os.sep) + 1 :] for path in files.values()]
    images = Images(list(files), None, names, listed=all(files.values()))
    images.paths = files
    return images


def read_folder(
    labels: list[str], listing: dict[str, list[str]] | None, options: ReadOptions, source: str
) -> Annotations:
    """Ground truth finds its images and class names where YOLO keeps them."""
    folder = Path(labels[0]).absolute().parent if labels else Path(source).absolute()
    if options.scored:
        is_named = (folder / "classes.txt").is_file()
        classes = read_names(folder / "classes.txt") if is_named else None
        if folder.name == "labels" and options.format is None:
            options = options._replace(likely_format="yolo")
        return read_per_image(labels, options, source, classes=classes)
    paths = []
    if listing is not None:  # a glob chooses only some of the images
        paths = list_images(folder, listing) or list_images(
            _swap_folder(folder, "labels", "images")
        )
    classes, has_keypoints = None, False
    for place in (folder, *folder.parents[: 2 if "labels" in folder.parts[-2:] else 1]):
        for name in (*SETTINGS_FILES, *NAME_FILES):
            if classes is None and (place / name).is_file():
                with located("class names"):
                    classes = read_names(place / name)
                has_keypoints = name in SETTINGS_FILES and "kpt_shape" in read_text(place / name)
    return read_per_image(labels, options, source, _images(labels, paths), classes, has_keypoints)
