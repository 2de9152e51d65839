"""The process that downloads, loads and runs one embedded model. `embedded` starts it as a script."""

import json
import os
import queue
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

Event = dict[str, Any]

# Model repositories also hold the same weights in other formats.
_FILES: dict[str, Any] = {
    "allow_patterns": ["*.json", "*.safetensors", "*.jinja"],
    "ignore_patterns": ["*/*"],
}
_HOW_TO_NAME = "After `local:`, name a Hugging Face model or a folder with config.json and safetensors weights."


class Unusable(Exception):
    """The model or its settings cannot work."""


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ["RUST_LOG"] = "off"
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    # Native code may print, so events get a descriptor of their own.
    events = os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    requests = queue.SimpleQueue[Event]()
    threading.Thread(target=_listen, args=[requests], daemon=True).start()
    with suppress(BrokenPipeError):
        for event in _serve(requests):
            print(json.dumps(event), file=events, flush=True)
    os._exit(0)


def _listen(requests: queue.SimpleQueue[Event]) -> None:
    for line in sys.stdin.buffer:
        requests.put(json.loads(line))
    os._exit(0)  # The parent is gone, even if it was killed outright.


def _serve(requests: queue.SimpleQueue[Event]) -> Iterator[Event]:
    try:
        name = requests.get()["name"]
        folder = _on_disk(name)
        if folder is None:
            yield {"note": f"Fetching {name} from Hugging Face. It is kept for later runs."}
            folder = _download(name)
        runner = _load(name, folder)
        yield {"ready": True}
        while True:
            yield from _answer(runner, requests.get())
    except Unusable as error:
        yield {"unusable": str(error)}


def _on_disk(name: str) -> Path | None:
    if name and os.path.isdir(folder := os.path.expanduser(name)):  # noqa: PTH111, PTH112 - these never raise.
        return Path(folder).resolve()
    from huggingface_hub import snapshot_download

    try:
        cached = Path(snapshot_download(name, local_files_only=True, **_FILES))
    except ValueError:
        raise Unusable(f"There is no model or folder {name!r}. {_HOW_TO_NAME}") from None
    except OSError:
        return None
    return cached if _holds_model(cached) else None


def _download(name: str) -> Path:
    from huggingface_hub import errors, snapshot_download

    try:
        return Path(snapshot_download(name, **_FILES))
    except errors.GatedRepoError:
        raise Unusable(f"{name} is gated. Accept its terms on Hugging Face, then run `hf auth login`.") from None
    except errors.RepositoryNotFoundError:
        raise Unusable(
            f"There is no model or folder {name!r}. {_HOW_TO_NAME} A private model needs `hf auth login`."
        ) from None
    except Exception as error:  # The Hub client has no one type for network and disk faults.
        raise Unusable(
            f"Cannot download {name} ({_brief(error)}). Check the name, the network and the free disk space, "
            "or name a folder with --model local:FOLDER."
        ) from None


def _holds_model(folder: Path) -> bool:
    return (folder / "config.json").is_file() and any(folder.glob("*.safetensors"))


def _load(name: str, folder: Path) -> Any:
    if not _holds_model(folder):
        raise Unusable(f"{name!r} holds no model that can be loaded. {_HOW_TO_NAME}")
    try:
        from mistralrs import ModelDType, Runner, Which

        # On a CPU, F32 is the fastest type by far.
        which: Any = Which.Plain(model_id=str(folder), dtype=ModelDType.F32)
        return Runner(which, token_source="none")
    except BaseException as error:  # A panic in Rust is no Exception.
        raise Unusable(
            f"Cannot load {name} ({_brief(error)}). Pick another model, or serve this one and use --base-url."
        ) from None


def _answer(runner: Any, fields: Event) -> Iterator[Event]:
    from mistralrs import ChatCompletionRequest

    try:
        request = ChatCompletionRequest(**fields)
    except (TypeError, ValueError, OverflowError) as error:
        raise Unusable(
            f"The embedded model does not accept a setting ({_brief(error)}). Change it or leave it out."
        ) from None
    try:
        yield from _generate(runner, request)
    except (ValueError, RuntimeError) as error:
        if "sequence length is greater than" in str(error):
            yield {"overflow": True}
        else:
            yield {"failed": f"The embedded model failed ({_brief(error)})."}


def _generate(runner: Any, request: Any) -> Iterator[Event]:
    end = {"finish": "", "reasoning": ""}
    for chunk in runner.send_chat_completion_request(request):
        choice = chunk.choices[0]
        if choice.delta.content:
            yield {"text": choice.delta.content}
        end["reasoning"] += choice.delta.reasoning_content or ""
        end["finish"] = choice.finish_reason or end["finish"]
        if usage := chunk.usage:
            end |= {"prompt_tokens": usage.prompt_tokens, "completion_tokens": usage.completion_tokens}
    if end["finish"] in ("", "error", "canceled"):
        raise RuntimeError("its reply broke off")
    yield end


def _brief(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0][:300] or type(error).__name__


if __name__ == "__main__":
    main()
