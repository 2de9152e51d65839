"""The least that a verb can do: parse the first lines of a JSONL file, and write them again. Run by verbs.py."""

import sys
from itertools import islice
from pathlib import Path

import orjson

if __name__ == "__main__":
    with Path(sys.argv[1]).open("rb") as source, Path(sys.argv[2]).open("wb") as out:
        out.writelines(orjson.dumps(orjson.loads(line)) + b"\n" for line in islice(source, int(sys.argv[3])))
