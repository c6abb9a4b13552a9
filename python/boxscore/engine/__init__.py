"""Python's side of the core: from columns to outcomes, and from outcomes to figures."""
