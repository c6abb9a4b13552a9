"""pycocotools' API as an adapter over the engine. docs/pycocotools.md lists the differences."""
