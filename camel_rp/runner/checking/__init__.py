"""Checking conversations as a run goes, and going on until enough have passed. Curation shares the judge."""
