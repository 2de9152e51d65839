"""Tries config files. Each trial has a command and some texts; its result is the first text that is accepted."""

from pathlib import Path

from commands import invoke


def first_accepted(command, texts):
    for text in texts:
        Path("job.toml").write_text(text)
        if (result := invoke([*command, "--config", "job.toml"])).exit_code == 0:
            return {"text": text}
    return {"refusal": result.stderr}


def main(trials):
    return {name: first_accepted(*trial) for name, trial in trials.items()}
