"""The part of faster-coco-eval that Ultralytics and torchmetrics use."""

import logging
from collections.abc import Callable
from typing import Any

import numpy as np

from boxscore.compat import coco, summary
from boxscore.compat.cocoeval import COCOeval
from boxscore.engine.accumulation import defined_mean

_log = logging.getLogger("faster_coco_eval")


class COCO(coco.COCO):
    def _print(self, text: str) -> None:
        _log.debug(text)


class COCOeval_faster(COCOeval):
    """`lvis_style` adds LVIS's lists of checked classes to COCO's rules, as the original does."""

    def __init__(
        self,
        cocoGt: Any = None,
        cocoDt: Any = None,
        iouType: str = "segm",
        *,
        print_function: Callable[[str], Any] = _log.info,
        kpt_oks_sigmas: Any = None,
        lvis_style: bool = False,
    ) -> None:
        super().__init__(cocoGt, cocoDt, iouType)
        self.print_function = print_function
        self.lvis_style = self._is_federated = lvis_style and iouType != "keypoints"
        if kpt_oks_sigmas is not None:
            self.params.kpt_oks_sigmas = np.array(kpt_oks_sigmas)

    def _print(self, text: str) -> None:
        self.print_function(text)

    def _summary_rows(self) -> list[Any]:
        return summary.rows_of(self.params, self.params.maxDets[-1])

    def run(self) -> None:
        self.evaluate()
        self.accumulate()
        self.summarize()

    @property
    def stats_as_dict(self) -> dict[str, float]:
        p, cap = self.params, self.params.maxDets[-1]
        figures, cells = {}, self._cells()
        for kind in ("AP", "AR"):
            for size in p.areaRngLbl:
                figures[f"{kind}_{size}"] = summary.value_of(cells, p, kind, None, size, cap)
            for percent in (50, 75):
                value = summary.value_of(cells, p, kind, percent / 100, "all", cap)
                figures[f"{kind}_{percent}"] = value
        if p.iouType != "keypoints":
            is_usual = self.lvis_style or p.maxDets == [1, 10, 100]
            for name, most in zip(
                ("all", "second", "third") if is_usual else p.maxDets, p.maxDets, strict=False
            ):
                figures[f"AR_{name}"] = summary.value_of(cells, p, "AR", None, "all", most)
        precision = cells("AP", 0, -1)
        for group in "rcf" if self.lvis_style else ():
            among = np.array([self.cocoGt.cats[key].get("frequency") == group for key in p.catIds])
            figures[f"AP{group}"] = defined_mean(precision, among & (precision[0, 0] > -1))
        return figures
