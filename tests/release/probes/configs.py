"""Tries config files. Each trial has a command and some texts; its result is the first text that is accepted."""

import shutil
from pathlib import Path

from commands import invoke


def first_accepted(command, texts):
    for text in texts:
        # A judge's settings stay with the run, and could get the next trial's refused.
        shutil.rmtree(Path("run", "curation"), ignore_errors=True)
        Path("job.toml").write_text(text)
        if (result := invoke([*command, "--config", "job.toml"])).exit_code == 0:
            return {"text": text}
    return {"refusal": result.stderr}


def main(trials):
    return {name: first_accepted(*trial) for name, trial in trials.items()}
