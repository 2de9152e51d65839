"""Uploading an export to the Hugging Face Hub."""

import re
from pathlib import Path

import httpx2
from huggingface_hub import CommitOperationAdd, CommitOperationDelete, DatasetInfo, HfApi, get_token
from huggingface_hub.errors import HfHubHTTPError, HFValidationError
from huggingface_hub.utils import validate_repo_id  # type: ignore[attr-defined]

from camel_rp.core.errors import Paused, UsageError

_LOG_IN = "Set HF_TOKEN to a token that may write there, or run: hf auth login"
_COMMIT_TITLE = "Export with camel-rp"
"""Earlier uploads are known by it, so it never changes."""
_PATHS_AT_ONCE = 50
_EXPORT_FILE = re.compile(r"(data|plain)/(train|test)-\d+-of-\d+\.parquet|(train|test)\.jsonl|dataset_info\.json")


def check_upload(repo: str) -> None:
    try:
        validate_repo_id(repo)
    except HFValidationError:
        raise UsageError(f"{repo!r} is not a repository's name. Give --push OWNER/NAME.") from None
    if not get_token():
        raise UsageError(f"An upload to {repo} needs a Hugging Face token. {_LOG_IN}")


def upload(folder: Path, names: list[str], repo: str, *, public: bool) -> str:
    """One commit holds data and card, and removes what is left of earlier exports. Returns the dataset's address."""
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
    dataset = api.dataset_info(url.repo_id)
    if public == bool(dataset.private):
        state, remedy = ("private", "Leave out --public") if dataset.private else ("public", "Add --public")
        raise UsageError(f"{url.repo_id} exists and is {state}. {remedy}, or name another repository.")
    files = [CommitOperationAdd(name, folder / name) for name in names]
    removals = [CommitOperationDelete(name) for name in _left_over(api, dataset, names)]
    api.create_commit(url.repo_id, [*files, *removals], commit_message=_COMMIT_TITLE, repo_type="dataset")
    return str(url)


def _left_over(api: HfApi, dataset: DatasetInfo, names: list[str]) -> list[str]:
    """The files that an earlier export left, known by their last commit, since `datasets` uses the same names."""
    present = (file.rfilename for file in dataset.siblings or [])
    others = [name for name in present if name not in names and _EXPORT_FILE.fullmatch(name)]
    return [
        file.path
        for start in range(0, len(others), _PATHS_AT_ONCE)
        for file in api.get_paths_info(
            dataset.id, others[start : start + _PATHS_AT_ONCE], expand=True, repo_type="dataset"
        )
        if file.last_commit and file.last_commit.title == _COMMIT_TITLE
    ]
