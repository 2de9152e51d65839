from tests.curate.curate_runs import varied_answer as answer

__all__ = ["BEFORE", "answer"]

BEFORE = "camel-rp generate tasks/starter.jsonl --out data/run --model MODEL --limit 3"
