from tests.support.evaluation import FILES, shop

answer = shop()

__all__ = ["FILES", "answer"]
