"""Uploading an export to the Hugging Face Hub."""

from pathlib import Path

import httpx2
from huggingface_hub import CommitOperationAdd, HfApi, get_token
from huggingface_hub.errors import HfHubHTTPError, HFValidationError
from huggingface_hub.utils import validate_repo_id  # type: ignore[attr-defined]

from camel_rp.core.errors import Paused, UsageError

_LOG_IN = "Set HF_TOKEN to a token that may write there, or run: hf auth login"


def check_upload(repo: str) -> None:
    try:
        validate_repo_id(repo)
    except HFValidationError:
        raise UsageError(f"{repo!r} is not a repository's name. Give --push OWNER/NAME.") from None
    if not get_token():
        raise UsageError(f"An upload to {repo} needs a Hugging Face token. {_LOG_IN}")


def upload(folder: Path, names: list[str], repo: str, *, public: bool) -> str:
    """One commit holds data and card. Returns the dataset's address."""
    saved = f"The export is saved in {folder}, but"
    try:
        return _commit(folder, names, repo, public=public)
    except HfHubHTTPError as error:
        status = error.response.status_code
        if status in (401, 403):
            raise UsageError(f"{saved} the Hub refused the token for {repo}. {_LOG_IN}") from None
        if status == 429 or status >= 500:
            raise Paused(f"{saved} the Hub answered {status}. Run the same command again later.") from None
        raise UsageError(f"{saved} the Hub refused it: {error.server_message or status}") from None
    except ValueError as error:
        raise UsageError(f"{saved} the Hub refused it: {error}") from None
    except (httpx2.HTTPError, OSError, RuntimeError) as error:
        raise Paused(f"{saved} the upload failed ({error}). Run the same command again.") from None


def _commit(folder: Path, names: list[str], repo: str, *, public: bool) -> str:
    api = HfApi()
    url = api.create_repo(repo, repo_type="dataset", private=not public, exist_ok=True)
    is_private = api.dataset_info(url.repo_id).private
    if public == bool(is_private):
        state, remedy = ("private", "Leave out --public") if is_private else ("public", "Add --public")
        raise UsageError(f"{url.repo_id} exists and is {state}. {remedy}, or name another repository.")
    files = [CommitOperationAdd(name, folder / name) for name in names]
    api.create_commit(url.repo_id, files, commit_message="Export with camel-rp", repo_type="dataset")
    return str(url)
