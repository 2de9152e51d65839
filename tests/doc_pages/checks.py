from tests.curate.curate_runs import varied_answer as answer

__all__ = ["answer"]
