from tests.doc_pages.company import answer

__all__ = ["answer"]
