BEFORE = "camel-rp generate tasks/starter.jsonl --out data/run --model MODEL --limit 3"
