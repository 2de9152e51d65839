"""Why a document is skipped."""


class Unreadable(Exception):
    """Its message gives the cause, and the remedy where there is one."""
