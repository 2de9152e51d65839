"""Showing an agent passages of documents and of earlier conversations."""
