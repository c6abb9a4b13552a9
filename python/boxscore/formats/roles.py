"""Works out from a table's column names what each column holds."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from boxscore.errors import InputError

# In order of preference, in lower case and without punctuation.
ALIASES = {
    "image_id": "imageid imageids imgid image img frameid frame",
    "file_name": "filename imagename imagepath imagefile filepath file path",
    "label": "categoryid categoryids classid classids labelid label labels class cls category",
    "class_name": "classname categoryname labelname name",
    "score": "score scores confidence conf probability prob",
    "x_min": "xmin x1 xtl left minx bboxxmin",
    "y_min": "ymin y1 ytl top miny bboxymin",
    "x_max": "xmax x2 xbr right maxx bboxxmax",
    "y_max": "ymax y2 ybr bottom maxy bboxymax",
    "x": "x bboxx",
    "y": "y bboxy",
    "x_center": "cx xc xcenter centerx xcentre centrex",
    "y_center": "cy yc ycenter centery ycentre centrey",
    "width": "w bboxw bboxwidth boxwidth width",
    "height": "h bboxh bboxheight boxheight height",
    "bbox": "bbox",
    "boxes": "boxes box bboxes xyxy",
    "image_width": "imagewidth imgwidth imgw",
    "image_height": "imageheight imgheight imgh",
    "area": "area areas",
    "crowd": "iscrowd crowd",
    "ignore": "ignore",
    "difficult": "difficult isdifficult",
    "group_of": "isgroupof groupof",
}
KEY_ROLES = ("image_id", "file_name", "label", "class_name")
FLAG_ROLES = ("crowd", "ignore", "difficult", "group_of")
BOX_LAYOUTS = (
    (("x_min", "y_min", "x_max", "y_max"), "xyxy"),
    (("x_center", "y_center", "width", "height"), "cxcywh"),
    (("x_min", "y_min", "width", "height"), "xywh"),
    (("x", "y", "width", "height"), "xywh"),
    (("bbox",), "xywh"),
    (("boxes",), None),
)
TUPLE_ORDER = ("image_id", "label", "x_min", "y_min", "x_max", "y_max", "score")
COCO_ORDER = ("image_id", "x", "y", "width", "height", "score", "label")


def _folded(name: Any) -> str:
    return re.sub(r"[\W_]", "", str(name)).lower()


def role_of(name: Any) -> str:
    for role, aliases in ALIASES.items():
        if _folded(name) in aliases.split():
            return role
    raise InputError(f"columns: {name!r} is not one of {', '.join(ALIASES)}")


def find_roles(names: Sequence[Any], given: Any = None) -> dict[str, Any]:
    """The column for each role. `given` maps roles to names, or has a role for each column."""
    if given is not None and not isinstance(given, Mapping):
        if len(given) != len(names):
            raise InputError(f"columns: {len(given)} are named, but the table has {len(names)}")
        return {role_of(role): name for role, name in zip(given, names, strict=True) if role}
    roles = {role_of(role): name for role, name in (given or {}).items()}
    if absent := [name for name in roles.values() if name not in names]:
        raise InputError(f"columns: there is no {absent[0]!r} among {list(names)}")
    free = [name for name in names if name not in roles.values()]
    folded = list(map(_folded, free))
    for role, aliases in ALIASES.items():
        alias = next((alias for alias in aliases.split() if alias in folded), None)
        if alias is not None and role not in roles:
            if folded.count(alias) > 1:
                raise InputError(f"there are two columns named {free[folded.index(alias)]!r}")
            roles[role] = free[folded.index(alias)]
    if "x_max" in roles and "width" in roles and "height" in roles and "image_width" not in roles:
        # Beside corners, these are the size of the image or of the box; the reader tells which.
        roles["image_width"], roles["image_height"] = roles.pop("width"), roles.pop("height")
    return roles


def box_layout(roles: Mapping[str, Any]) -> tuple[tuple[str, ...], str | None] | None:
    return next((pair for pair in BOX_LAYOUTS if roles.keys() >= set(pair[0])), None)


def needed_roles(roles: Mapping[str, Any], names: Sequence[Any], scored: bool) -> dict[str, Any]:
    """Leaves out the columns that this side does not use, and refuses if one is missing."""
    layout = box_layout(roles)
    absent = {
        "image (image_id)": roles.keys().isdisjoint(KEY_ROLES[:2]),
        "class (label)": roles.keys().isdisjoint(KEY_ROLES[2:]),
        "box (x_min, y_min, x_max, y_max, or x, y, width, height)": layout is None,
        "score": scored and "score" not in roles,
    }
    if layout is None or any(absent.values()):
        raise InputError(
            f"there is no column for the {next(part for part in absent if absent[part])} among "
            f"{list(names)[:30]}; name it with columns= (--columns)"
        )
    used = {*KEY_ROLES, *layout[0], "image_width", "image_height"}
    used |= {"score"} if scored else {"area", *FLAG_ROLES}
    return {role: name for role, name in roles.items() if role in used}


def positional_roles(sample: Sequence[Sequence[Any]], scored: bool, usual: Any) -> Sequence[str]:
    """For rows without names: the `usual` order, unless the values rule it out."""
    width = len(sample[0]) if len(sample) else 6 + scored
    if width != 6 + scored:
        raise InputError(
            f"expected {6 + scored} values in a row, "
            f"{', '.join((usual or TUPLE_ORDER)[: 6 + scored])}"
            f"; got {width}. Name other columns with columns= (--columns)"
        )
    if not scored:
        return TUPLE_ORDER[:6]

    def numbers(column: int) -> list[float]:
        return [float(row[column]) for row in sample if not isinstance(row[column], str)]

    def fits(order: Sequence[str]) -> bool:
        scores = numbers(order.index("score"))
        is_score = len(scores) == len(sample) and all(0 <= score <= 1 for score in scores)
        return is_score and all(label.is_integer() for label in numbers(order.index("label")))

    fitting = [order for order in (TUPLE_ORDER, COCO_ORDER) if fits(order)]
    if len(fitting) == 1:
        return fitting[0]
    if usual is None or (not fitting and all(0 <= score <= 1 for score in numbers(2) or [2])):
        raise InputError(
            "cannot tell which column is the score; name them in order with columns= (--columns), "
            f"such as {','.join(TUPLE_ORDER)}"
        )
    return list(usual)
