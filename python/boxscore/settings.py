"""The options that decide what an evaluation computes."""

from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple

from boxscore.errors import InputError
from boxscore.protocols import Protocol
from boxscore.suppression import NMS, as_nms

if TYPE_CHECKING:
    from boxscore.regions import IgnoreRegions


class Settings(NamedTuple):
    protocol: Protocol
    lifts_cap: bool = True  # if the ground truth exceeds it
    nms: NMS | None = None
    ignore_regions: "IgnoreRegions | None" = None

    @classmethod
    def from_options(
        cls,
        protocol: str | Protocol = "coco",
        geometry: str | None = None,
        iou: Any = None,
        nms: float | NMS | None = None,
        max_detections: Any = "auto",
        ignore_regions: Any = None,
        interpolation: str | int | None = None,
        size_ranges: Any = None,
        sigmas: Any = None,
    ) -> "Settings":
        geometry = {"bbox": "box", "segm": "mask"}.get(geometry or "", geometry)
        if not isinstance(protocol, Protocol):
            protocol = Protocol.named(protocol, geometry or "box")
        given = {
            "geometry": None if geometry == protocol.geometry else geometry,
            "iou": iou,
            "class_iou": None if iou is None else (),
            "interpolation": interpolation,
            "size_ranges": size_ranges,
            "sigmas": sigmas,
        }
        changes = {name: value for name, value in given.items() if value is not None}
        is_auto = isinstance(max_detections, str)
        if is_auto and max_detections != "auto":
            raise InputError(f'max_detections: expected "auto" or a number, got {max_detections!r}')
        if max_detections is None:
            changes["uncapped"] = bool(protocol.max_detections)
        elif isinstance(max_detections, Integral):
            lower = [cap for cap in protocol.max_detections[:-1] if cap < int(max_detections)]
            changes["max_detections"] = (*lower, max_detections)
        elif not is_auto:
            changes["max_detections"] = max_detections
        if ignore_regions is not None:
            from boxscore.regions import IgnoreRegions

            if not isinstance(ignore_regions, IgnoreRegions):
                ignore_regions = IgnoreRegions(ignore_regions)
        return cls(protocol.replace(**changes), is_auto, as_nms(nms), ignore_regions)

    def replace(self, **changes: Any) -> "Settings":
        return self._replace(**changes)

    def describe(self) -> dict[str, Any]:
        """All that two evaluations must share to be merged, as JSON values."""
        return {
            "protocol": vars(self.protocol),
            "lifts_cap": self.lifts_cap,
            "nms": self.nms and vars(self.nms),
            "ignore_regions": self.ignore_regions and self.ignore_regions.describe(),
        }

    @classmethod
    def from_description(cls, described: dict[str, Any]) -> "Settings":
        from boxscore.regions import IgnoreRegions

        nms, regions = described["nms"], described["ignore_regions"]
        return cls(
            Protocol(**described["protocol"]),
            bool(described["lifts_cap"]),
            nms and NMS(**nms),
            # A name here would be read as a file.
            regions and IgnoreRegions(list(regions["regions"]), *regions["rule"]),
        )
