"""What a user can ask of an import."""

from typing import Annotated

from typing_extensions import TypedDict

from camel_rp.core.settings.options import Option


class ImportOptions(TypedDict, total=False):
    """Files."""

    encoding: Annotated[str, Option("utf-8", "Of the files.", "NAME")]
    limit: Annotated[int | None, Option(None, "Only the first N conversations.", gt=0)]
