"""The two-agent role play and its variants."""
