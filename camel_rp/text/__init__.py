"""Plain text: code and quotations within it, and showing it safely in a terminal or a notebook."""
