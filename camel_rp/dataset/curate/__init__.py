"""Marking the conversations that exports should leave out, each with its reason."""

from pathlib import Path
from typing import Any

from camel_rp.batch.config import with_config
from camel_rp.core.errors import UsageError
from camel_rp.dataset.curate.curation import Curation
from camel_rp.dataset.curate.options import split
from camel_rp.dataset.curate.report import CurationReport
from camel_rp.store.reader import RunReader

__all__ = ["CurationReport", "curate"]


def curate(folder: Path, *, progress: bool = True, **given: Any) -> CurationReport:
    """Replace the marks of an earlier curation with those of these options."""
    options, settings = split(with_config(given))
    if given.get("model") and not (options.judge or options.compare):
        raise UsageError("--model names a judge. Add --judge or --compare, or leave it out.")
    with RunReader(folder) as reader:
        return Curation(reader, options, settings, progress=progress).run()
